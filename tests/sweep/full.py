"""./dev sweep: disturbs every call of every action, and prints the counts."""

import argparse
import multiprocessing
import os
import random
import resource
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from harness.isolation import isolate
from tests.sweep.cases import RIVAL
from tests.sweep.scenarios import BY_NAME, SCENARIOS
from tests.sweep.sweeping import new_world, sweep

LAKES = {"delta": "Delta", "hint": "Iceberg, hint", "sql": "Iceberg, SQL", "rest": "Iceberg, REST"}
COLUMNS = {"fail": "Fail", "outage": "Outage", "lost": "Lost", "silence": "Silence"}
COLUMNS |= {"late": "Late", "resent": "Resent", "crash": "Crash", "rival": "Rival"}
FAILURES_SHOWN = 12


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev sweep", description=__doc__)
    parser.add_argument("--table", action="append", choices=LAKES, help="only this kind of table")
    parser.add_argument("--action", action="append", choices=BY_NAME, metavar="NAME", help="only this row")
    parser.add_argument(
        "--fault", default="", metavar="TEXT", help='only cases that read so: "crash at disk"'
    )
    parser.add_argument("--sample", type=int, metavar="N", help="at most N cases of each row")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    return parser.parse_args()


def share_out(arguments):
    """Each share needs a table of its own, and under REST a server too."""
    for lake in arguments.table or reversed(LAKES):
        names = [s.name for s in SCENARIOS if lake in s.lakes and s.name in (arguments.action or BY_NAME)]
        count = min(len(names), 2 if lake == "rest" else max(arguments.jobs // 3, 2))
        yield from ((lake, names[first::count], arguments) for first in range(count))


def sweep_share(lake, names, arguments):
    def choose(faults):
        faults = [fault for fault in faults if arguments.fault in str(fault)]
        return random.sample(faults, min(len(faults), arguments.sample)) if arguments.sample else faults

    tallies = {}
    with new_world(lake) as world:
        for name in names:
            tallies[name, lake] = sweep(world, BY_NAME[name], choose)
            print(describe(name, lake, tallies[name, lake]), file=sys.stderr, flush=True)
    return tallies


def describe(name, lake, tally):
    lines = [f"{name}, {lake}: {tally.cases.total():,} cases, {len(tally.failures):,} failed"]
    # One fault tends to fail many cases in the same words.
    shown = {(fault.kind, message[:30]): (fault, message) for fault, message in reversed(tally.failures)}
    lines += [f"  {fault}\n    {message}" for fault, message in list(shown.values())[:FAILURES_SHOWN]]
    return "\n".join(lines)


def by_kind(cases):
    counts = Counter()
    for (_, kind), count in cases.items():
        counts["rival" if kind.startswith(RIVAL) else kind] += count
    return [*(counts[kind] for kind in COLUMNS), counts.total()]


def print_table(titles, rows):
    print("|", " | ".join([*titles, *COLUMNS.values(), "All"]), "|")
    print("|---" * len(titles) + "|---:" * (len(COLUMNS) + 1) + "|")
    for labels, cases in rows:
        if cases:
            print("|", " | ".join([*labels, *(f"{n:,}" if n else "" for n in by_kind(cases))]), "|")
    print()


def main():
    arguments = parse_arguments()
    isolate()
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn")) as pool:
        parts = [pool.submit(sweep_share, *share) for share in share_out(arguments)]
        for part in parts:
            part.add_done_callback(
                lambda part: part.exception() and traceback.print_exception(part.exception())
            )
        tallies = {key: tally for part in parts for key, tally in part.result().items()}
    keys = [(name, lake) for name in BY_NAME for lake in LAKES if (name, lake) in tallies]
    cases = sum((tally.cases for tally in tallies.values()), Counter())
    rows = [((name, LAKES[lake]), tallies[name, lake].cases) for name, lake in keys]
    print_table(["Action", "Table"], [*rows, (("All", ""), cases)])
    layers = ("store", "catalog", "disk", "state")
    print_table(["Call to"], [([x], {key: n for key, n in cases.items() if key[0] == x}) for x in layers])
    failed, states, blind = (
        sum(map(count, tallies.values()))
        for count in (lambda t: len(t.failures), lambda t: t.states, lambda t: t.blind_losses)
    )
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{cases.total():,} cases ended in {states:,} distinct states, and {failed:,} failed.")
    print(f"In {blind:,} a writer named old files again after the guard's last look; each loss was reported.")
    print(f"{usage.ru_utime + usage.ru_stime:.0f} CPU seconds.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
