"""Takes each guard out in turn, and confirms that its test then fails."""

import argparse
import os
import sys
from collections.abc import Mapping, Sequence

from mutation import catalogue
from mutation.catalogue import Guard
from mutation.jobs import try_all
from mutation.scratch import BuildError
from mutation.trial import BITES


def choose(names: Sequence[str]) -> list[Guard]:
    guards = catalogue.load()
    chosen = set() if names else set(guards)
    for name in names:
        matching = [guard for guard in guards if name in (guard.area, guard.file) or name in guard.name]
        if not matching:
            sys.exit(f'No guard has the area, file or words "{name}". ./dev guards --list shows them all.')
        chosen.update(matching)
    return [guard for guard in guards if guard in chosen]


def print_counts(guards: Sequence[Guard], verdicts: Mapping[Guard, str]) -> None:
    print("\n| Area | Checks | A test fails without it | Redundant | Not shown |\n|---|---|---|---|---|")
    for area in [*dict.fromkeys(guard.area for guard in guards), "all"]:
        own = [guard for guard in guards if area in (guard.area, "all")]
        biting = sum(verdicts.get(guard) == BITES for guard in own)
        redundant = sum(bool(guard.redundant) for guard in own)
        print(f"| {area} | {len(own)} | {biting} | {redundant} | {len(own) - biting - redundant} |")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev guards", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="an area, a source file, or words of a name")
    parser.add_argument("--list", action="store_true", help="only list the guards")
    parser.add_argument("--verbose", action="store_true", help="show how each test fails")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 4), help="default: up to 4")
    arguments = parser.parse_args()
    guards = choose(arguments.names)
    if arguments.list:
        for guard in guards:
            print(f"{guard.area}: {guard.name}" + (guard.redundant and f" (redundant: {guard.redundant})"))
        return 0
    faults = [fault for guard in guards for fault in guard.faults()]
    if faults:
        sys.exit("\n".join(faults))
    tested = [guard for guard in guards if guard.test]
    try:
        verdicts = try_all(tested, max(arguments.jobs, 1), arguments.verbose) if tested else {}
    except BuildError as error:
        sys.exit(f"The unchanged sources do not build:\n{error}")
    print_counts(guards, verdicts)
    return 0 if all(verdicts.get(guard) == BITES for guard in tested) else 1


if __name__ == "__main__":
    sys.exit(main())
