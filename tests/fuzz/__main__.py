"""./dev fuzz"""

import argparse
import re
import sys

from fuzz import runner
from harness import PROJECT


def share(covered: int, count: int) -> str:
    return f"{covered:,} of {count:,} ({covered / count:.0%})"


def fuzz(target: str, seconds: float, by_file: bool) -> bool:
    folder = runner.BUILD / target
    seeds, corpus = runner.write_seeds(target, folder / "seeds"), folder / "corpus"
    corpus.mkdir(exist_ok=True)
    inputs = [corpus, seeds, *runner.CASES.glob(target)]
    options = [f"-dict={runner.write_dictionary(target, folder / 'words')}", "-reload=0"]
    outcome = runner.run(target, [*options, *inputs], folder / "log", seconds)
    lines = {} if outcome.status else runner.covered_lines(target, inputs, folder)
    total = share(*map(sum, zip(*lines.values(), strict=True))) if lines else "-"
    print(
        f"{target:18} {outcome.cpu_seconds:11.0f} {outcome.executions:12,} {len(list(corpus.iterdir())):7,}"
        f"  {total:24} {'FAILED' if outcome.status else 'none'}"
    )
    for file in lines if by_file else ():
        print(f"    {file.relative_to(PROJECT)!s:47} {share(*lines[file])}")
    if outcome.status:
        for line in re.findall(r"^.*(?:SUMMARY: |Assertion |Test unit written).*", outcome.log, re.MULTILINE):
            print(f"    {line}")
        print(f"    The whole report is in {folder / 'log'}")
    sys.stdout.flush()
    return outcome.status == 0


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./dev fuzz", description="Fuzzes dredge's decoders, one at a time."
    )
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time for each target; default 60")
    parser.add_argument("--files", action="store_true", help="show the coverage of each source file")
    parser.add_argument("--build", action="store_true", help="alone: build the fuzzer, and run nothing")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"default: {' '.join(runner.DECODERS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - runner.DECODERS.keys():
        parser.error(f"there is no target {min(unknown)}; there are: {' '.join(runner.DECODERS)}")
    if arguments.seconds <= 0:
        parser.error("--seconds must be above 0")
    print(
        f"{'Target':18} CPU seconds   Executions  Corpus  {'Lines of its decoders':24} Findings", flush=True
    )
    passed = [
        fuzz(target, arguments.seconds, arguments.files) for target in arguments.targets or runner.DECODERS
    ]
    return 0 if all(passed) else 1


sys.exit(main())
