"""A seeded sample of the fault sweep, the cases that once failed, and proof that the sweep can fail.

`./dev sweep` tries every case.
"""

import random
from contextlib import ExitStack

import pytest

from harness.program import Dredge
from tests.sweep.cases import COMMITS
from tests.sweep.judge import check_table
from tests.sweep.scenarios import BY_NAME, SCENARIOS
from tests.sweep.sweeping import LOCAL_LAKES, new_world, sweep

SAMPLED, SAMPLED_UNDER_SANITIZERS = 16, 3


@pytest.fixture(scope="module")
def worlds():
    """Gives the world of a kind of table, which is made when it is first asked for."""
    made = {}
    with ExitStack() as stack:

        def world_of(lake, defect=""):
            if lake not in made:
                made[lake] = stack.enter_context(new_world(lake))
            made[lake].program.defect = made[lake].other_program.defect = defect
            return made[lake]

        yield world_of


@pytest.fixture(scope="module")
def is_sanitized(tmp_path_factory):
    return Dredge(tmp_path_factory.mktemp("home")).sanitized


def assert_sound(tally):
    assert tally.cases, "no case was tried"
    assert not tally.failures, "\n".join(f"{fault}: {message}" for fault, message in tally.failures)


def where(kinds, *words, last=None):
    """Chooses the faults of these kinds whose call has all of the words, or only the last few."""

    def choose(faults):
        chosen = [f for f in faults if f.kind in kinds.split(",") and all(word in str(f) for word in words)]
        return chosen[-last:] if last else chosen

    return choose


@pytest.mark.parametrize(
    ("lake", "name"), [(lake, s.name) for lake in LOCAL_LAKES for s in SCENARIOS if lake in s.lakes]
)
@pytest.mark.optimised
def test_a_disturbed_run_does_no_harm_and_the_next_finishes(worlds, is_sanitized, lake, name):
    def choose(faults):
        """Each commit that is left in doubt, and a sample of the rest."""
        count = SAMPLED_UNDER_SANITIZERS if is_sanitized else SAMPLED
        doubts = [f for f in faults if f.call.name in COMMITS and f.kind in ("silence", "late", "resent")]
        sample = random.Random(f"{lake} {name} {count}").sample(faults, min(count, len(faults)))
        return sample if is_sanitized else [*doubts, *sample]

    assert_sound(sweep(worlds(lake), BY_NAME[name], choose))


ONCE_FAILED = {
    "a check that is prevented, of a compaction": ("delta", "compact", where("fail", "store", last=2)),
    "a check that is prevented, of manifests": ("sql", "rewrite-manifests", where("fail", "store", last=1)),
    "a check that is prevented, of an expiry": ("sql", "expire", where("fail", "read", "/00007-")),
    "a failed look is no sign of a move": ("hint", "clean-metadata", where("fail", "stat file:", "/v7.")),
    "a failed look is no sign that there is no copy": (
        "sql",
        "clean-metadata",
        where("fail", "stat", "/00006"),
    ),
    "a failed look is no sign of a lost version": ("sql", "lease acquire", where("fail", "stat", ".parquet")),
    "a failed read is no sign of a damaged checkpoint": (
        "delta",
        "expire",
        where("fail", "read", ".checkpoint."),
    ),
    "a failed read of a snapshot that goes": ("sql", "expire", where("fail", "read", "/snap-")),
    "a hint that leads to what goes": ("hint", "expire, stale hint", where("fail,crash", "replace")),
    "a lost reply leaves no hint behind": ("hint", "compact", where("lost,resent", " put ")),
    "a crash within a put, among metadata": ("hint", "rewrite-manifests", where("crash", "disk", last=9)),
    "a crash that leaves a draft in the log": ("delta", "checkpoint", where("crash", ".dredge-")),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", ONCE_FAILED)
def test_what_once_failed(worlds, case):
    lake, name, choose = ONCE_FAILED[case]
    assert_sound(sweep(worlds(lake), BY_NAME[name], choose))


DEFECTS = {
    "takes unknown for rejected": ("sql", "compact", where("late"), "cannot be read"),
    "sees no conflict": ("delta", "compact", where("rival: rewrite", "create"), "other rows"),
    "never looks again": ("delta", "expire", where("rival: roll_back", last=25), "cannot be read"),
    "sees no deleter": ("delta", "expire", where("rival: lease", "remove"), "cannot be read"),
    "forgets expired files": ("sql", "expire", where("crash", "remove", ".parquet"), "leaves work undone"),
    "honours dead locks": ("delta", "compact", where("crash", "create"), "already running"),
    "always exits 0": ("delta", "compact", where("fail", "create"), "status and its report disagree"),
}


@pytest.mark.slow
@pytest.mark.parametrize("defect", DEFECTS)
def test_a_program_that_is_broken_on_purpose_is_caught(worlds, defect):
    lake, name, choose, words = DEFECTS[defect]
    tally = sweep(worlds(lake, defect), BY_NAME[name], choose)
    assert any(words in message for _, message in tally.failures), tally
    assert_sound(sweep(worlds(lake), BY_NAME[name], choose))


@pytest.mark.slow
@pytest.mark.parametrize("lake", LOCAL_LAKES)
def test_what_the_readers_remember_hides_no_damage(worlds, lake):
    """Files that a version rests on are removed, and replaced by a stray data file."""
    world = worlds(lake)
    world.set_up(BY_NAME["compact"])
    check_table(world, world.start)
    ending = ".parquet" if lake == "delta" else (".parquet", ".avro")
    used = {path for path in world.start.files if path.endswith(ending) and "_delta_log" not in path}
    paths = sorted(used - world.lake.stray_paths())
    for path in paths[::3]:
        for content in (None, (world.lake.folder / min(world.lake.stray_paths())).read_bytes()):
            (world.lake.folder / path).unlink()
            if content:
                (world.lake.folder / path).write_bytes(content)
            with pytest.raises(AssertionError, match=r"cannot be read|other rows"):
                check_table(world, world.shelf.take())
            world.reset()
