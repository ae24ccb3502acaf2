"""What others do to the table while a run waits. Each says what must hold from then on."""

from typing import NamedTuple

from deltalake.exceptions import DeltaError

from tests.sweep.lakes import FIRST, STRAY

APPENDED = {40, 41}
RIVAL_SEED = 9


class Deed(NamedTuple):
    ids: set | None = None  # The table's rows from now on, if they change.
    kept: tuple = ()  # Old versions that must stay readable.
    tag: int | None = None
    has_deleted: bool = False


def append(world):
    world.lake.write("append", APPENDED)
    return Deed(world.ids | APPENDED)


def rewrite(world):
    """Deletes a row by replacing its file, which a compaction has as a source."""
    world.lake.rewrite_without([11])
    return Deed(world.ids - {11})


def delete_row(world):
    world.lake.delete_row(13)
    return Deed(world.ids - {13})


def roll_back(world):
    """The writer declines once the version or its files have gone."""
    try:
        world.lake.roll_back(world.first)
    except (DeltaError, ValueError):
        assert world.has_lost_first(), "the rollback failed, though its version can be read"
        return None
    return Deed(set(FIRST))


def tag(world):
    if world.has_lost_first():
        return None
    world.lake.tag(world.first)
    return Deed(kept=(world.first,), tag=world.first)


def adopt(world):
    """The job that seemed to have failed commits its files after all."""
    if not all((world.lake.folder / path).exists() for path in world.lake.stray_paths()):
        return None
    world.lake.commit_strays()
    return Deed(world.ids | set(STRAY))


def run_other(world, words, statuses):
    run = world.run(words, RIVAL_SEED, program=world.other_program)
    assert run.status in statuses, f"the rival ended with {run}"
    return run


def lease(world):
    words = ["lease acquire", "--reader", "--holder=rival", "--ttl=30d", "--wait=0s", f"--at={world.first}"]
    return Deed(kept=(world.first,)) if run_other(world, words, (0, 3)).status == 0 else None


def expire(world):
    run_other(world, ["expire", "--yes"], (0,))
    return Deed(has_deleted=True)


def twin(world):
    """The same command on another host, which shares no lock."""
    run_other(world, world.scenario.words, (0,))
    return Deed()


# What a writer does depends on the table alone, so it is replayed. Another dredge runs anew.
WRITERS = {append, rewrite, delete_row, roll_back, tag, adopt}
REVIVERS = {roll_back, tag, adopt, lease}
