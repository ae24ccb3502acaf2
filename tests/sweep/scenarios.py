"""The commands that are disturbed, and how to tell from outside that each has done its work."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from tests.model.writers import HOUR_MS, PARTITIONS
from tests.sweep.lakes import DAY_MS
from tests.sweep.rivals import adopt, append, delete_row, expire, lease, rewrite, roll_back, tag, twin

DELTA, ICEBERG = ("delta",), ("hint", "sql", "rest")
LOCAL = ("delta", "hint", "sql")  # For commands that ask nothing of a REST catalog that others do not.


@dataclass(frozen=True)
class Scenario:
    name: str
    words: list  # The command, then what follows the table. {first} and {lease} are filled in.
    is_done: Callable  # Takes the world and an image.
    rivals: tuple = ()
    lakes: tuple = DELTA + ICEBERG
    prepare: Callable | None = None
    lead_ms: int = 0  # How long after the preparation it runs.
    deletes: bool = False
    drops_versions: bool = False
    uses_state: bool = True
    sweeps_table: bool = True  # Otherwise another scenario makes the same calls to the table.
    status: int = 0  # Of a run that is left in peace.
    is_repeatable: bool = False  # A second run does it again.


def head(world, image):
    return world.lake.read(image, world.lake.outline(image).head)


def is_compact(world, image):
    reading = head(world, image)
    return reading.data_files <= PARTITIONS and not reading.delete_files


def has_one_manifest(world, image):
    return head(world, image).manifests == 1


def has_checkpoint(world, image):
    version = world.lake.outline(image).head
    hint = json.loads((world.lake.folder / "_delta_log/_last_checkpoint").read_text())
    is_there = any(path.startswith(f"_delta_log/{version:020}.checkpoint.") for path in image.files)
    return is_there and hint["version"] == version


def has_compacted_log(world, image):
    return any(path.endswith(f"{world.lake.outline(image).head:020}.compacted.json") for path in image.files)


def has_deleted_all(world, image):
    return world.doomed.isdisjoint(image.files)


def has_marks(world, image):
    marked = {world.lake.relative(file["path"]) for file in world.ask("orphans list")["files"]}
    return world.lake.stray_paths() <= marked


def leases(world):
    return [lease for lease in world.ask("lease list")["leases"] if lease["holder"] == "export"]


def has_lease(world, image):
    return bool(leases(world))


def has_long_lease(world, image):
    return [lease["ttl_ms"] for lease in leases(world)] == [7 * DAY_MS]


def is_paused(world, image):
    return "was paused" in world.run(["compact", "--dry-run"]).stderr


def opposite(is_done):
    return lambda world, image: not is_done(world, image)


def delete_a_row(world):
    with world.lake.ago(HOUR_MS // 2):
        world.lake.allow_row_deletes()
        world.lake.delete_row(10)
    world.ids -= {10}


def use_v2_checkpoints(world):
    with world.lake.ago(HOUR_MS // 2):
        world.lake.enable("v2Checkpoint", {"delta.checkpointPolicy": "v2"})


def approve_expiry(world):
    world.approve(world.run(["expire"]))


def take_lease(world):
    world.lease = world.ask(*ACQUIRE)["id"]


def set_hint_back(world):
    world.lake.set_hint_back(world.first)


def lose_state(world):
    world.states.put_back({})


def running(*words):
    return lambda world: world.ask(*words)


COMPACT = Scenario(
    "compact", ["compact", "--min-input-files=2"], is_compact, (append, rewrite, roll_back, twin)
)
CHECKPOINT = Scenario("checkpoint", ["checkpoint", "--force"], has_checkpoint, (append, twin), DELTA)
EXPIRE = Scenario(
    "expire",
    ["expire", "--yes"],
    has_deleted_all,
    (append, roll_back, tag, lease, twin),
    deletes=True,
    drops_versions=True,
)
ACQUIRE = ["lease acquire", "--reader", "--holder=export", "--ttl=1d", "--at={first}"]
RENEW = ["lease renew", "{lease}", "--ttl=7d"]
LEASE = {"uses_state": False, "is_repeatable": True}

SCENARIOS = [
    COMPACT,
    replace(
        COMPACT, name="compact with deletes", prepare=delete_a_row, lakes=LOCAL, rivals=(append, delete_row)
    ),
    replace(COMPACT, name="compact, first use", prepare=lose_state, lakes=DELTA, sweeps_table=False),
    Scenario(
        "rewrite-manifests",
        ["rewrite-manifests"],
        has_one_manifest,
        (append, rewrite, roll_back, twin),
        ICEBERG,
    ),
    CHECKPOINT,
    replace(CHECKPOINT, name="checkpoint, v2", prepare=use_v2_checkpoints),
    replace(CHECKPOINT, name="compact-log", words=["checkpoint", "--compact-log"], is_done=has_compacted_log),
    EXPIRE,
    replace(EXPIRE, name="expire, stale hint", prepare=set_hint_back, lakes=("hint",), rivals=()),
    replace(
        EXPIRE,
        name="expire, proposing",
        words=["expire"],
        status=8,
        lakes=("delta", "sql"),
        sweeps_table=False,
    ),
    replace(
        EXPIRE,
        name="expire, approved",
        words=["expire"],
        prepare=approve_expiry,
        lakes=LOCAL,
        rivals=(roll_back, lease),
    ),
    replace(EXPIRE, name="clean-metadata", words=["clean-metadata", "--yes"], rivals=(append, lease, twin)),
    Scenario("orphans mark", ["orphans mark"], has_marks, (append,), LOCAL, is_repeatable=True),
    Scenario(
        "orphans sweep",
        ["orphans sweep", "--yes"],
        has_deleted_all,
        (append, adopt),
        prepare=running("orphans mark"),
        lead_ms=25 * HOUR_MS,
        deletes=True,
    ),
    Scenario("lease acquire", ACQUIRE, has_lease, (append, expire), **LEASE),
    Scenario("lease renew", RENEW, has_long_lease, (expire,), LOCAL, prepare=take_lease, **LEASE),
    Scenario(
        "lease release",
        ["lease release", "{lease}"],
        opposite(has_lease),
        (),
        LOCAL,
        prepare=take_lease,
        uses_state=False,
    ),
    Scenario("pause", ["pause"], is_paused, (append,), LOCAL, is_repeatable=True),
    Scenario(
        "resume", ["resume"], opposite(is_paused), (), LOCAL, prepare=running("pause"), is_repeatable=True
    ),
    Scenario("pause --all", ["pause", "--all"], is_paused, lakes=DELTA, is_repeatable=True),
]
BY_NAME = {scenario.name: scenario for scenario in SCENARIOS}
