"""Runs the cases of a scenario, and counts them."""

import os
import tempfile
import traceback
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness.proxy import Proxy
from harness.rest import rest_server
from tests.sweep import cases
from tests.sweep.judge import Judge
from tests.sweep.lakes import DeltaLake, HintLake, RestLake, SqlLake
from tests.sweep.world import World

LOCAL_LAKES = {lake.name: lake for lake in (DeltaLake, HintLake, SqlLake)}
MEMORY_DISK = "/dev/shm"


@dataclass
class Tally:
    cases: Counter = field(default_factory=Counter)  # By layer and kind.
    failures: list = field(default_factory=list)  # Of the fault and what went wrong.
    blind_losses: int = 0
    states: int = 0


@contextmanager
def new_world(lake):
    with ExitStack() as stack:
        disk = MEMORY_DISK if os.access(MEMORY_DISK, os.W_OK) else None
        root = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="dredge-sweep-", dir=disk))
        ).resolve()
        if lake == "rest":
            # Not in memory, where programs may be forbidden, and SQLite's driver unpacks one.
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="dredge-rest-"))
            server = stack.enter_context(rest_server(Path(folder)))
            made = RestLake(root / "lake", server, stack.enter_context(Proxy(server.url)))
        else:
            made = LOCAL_LAKES[lake](root / "lake")
        yield stack.enter_context(closing(World(root, made)))


def sweep(world, scenario, choose=list):
    """`choose` takes all of the scenario's faults, and gives those to try."""
    world.set_up(scenario)
    judge, tally = Judge(world), Tally()
    for fault in choose(list(cases.faults_for(scenario, world.lake, world.calls))):
        tally.cases[fault.call.layer, fault.kind] += 1
        try:
            judge.try_case(fault)
        except AssertionError as failure:
            tally.failures.append((fault, str(failure)))
        except Exception:
            tally.failures.append((fault, traceback.format_exc()))
    tally.states, tally.blind_losses = judge.states, judge.blind_losses
    return tally
