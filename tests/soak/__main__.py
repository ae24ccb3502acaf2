"""./dev soak: see docs/soak.md."""

import argparse
import logging
import os
import random
import shutil
import sys
import time
from contextlib import closing
from pathlib import Path

from harness import PROJECT
from harness.isolation import isolate
from harness.program import Dredge
from harness.s3 import minio
from tests.soak.report import describe
from tests.soak.soak import SABOTAGES, Soak
from tests.soak.terms import Terms


def parse_arguments():
    parser = argparse.ArgumentParser("./dev soak", description="Runs the service against writers and kills.")
    parser.add_argument("--minutes", type=float, default=30, help="at least so long; default 30")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a random one")
    parser.add_argument("--short", action="store_true", help="the form that ./dev test runs, without Spark")
    ways = "; ".join(f"{name}: {what}" for name, what in SABOTAGES.items())
    parser.add_argument("--sabotage", choices=SABOTAGES, help=f"shows that the soak can fail. {ways}")
    arguments = parser.parse_args()
    if not 0 < arguments.minutes <= 12 * 60:
        parser.error("--minutes must be above 0, and at most 720")  # Leases and ageing count on under a day.
    return arguments


def main():
    arguments = parse_arguments()
    seed, sabotage = arguments.seed, arguments.sabotage
    terms = Terms.short(seed, sabotage) if arguments.short else Terms.long(arguments.minutes, seed, sabotage)
    isolate()
    folder = (PROJECT / "build/soak").resolve() / f"{time.strftime('%Y%m%d-%H%M%S')}-seed-{seed}"
    for part in ("minio", "home"):
        (folder / part).mkdir(parents=True)
    logging.basicConfig(filename=folder / "writers.log", format="%(asctime)s %(threadName)s %(message)s")
    logging.captureWarnings(True)
    print(f"Soaking for at least {terms.seconds:g} seconds with seed {seed}, in {folder}", flush=True)
    with minio(folder / "minio") as s3, closing(Dredge(folder / "home")) as dredge:
        dredge.path = Path(shutil.copy(dredge.path, folder))  # A build meanwhile must not change it.
        soak = Soak(dredge, s3, folder, terms)
        failures = soak.run()
    verdict = f"FAILED; the evidence is in {folder}" if failures else "Passed"
    cpu_seconds = sum(os.times()[:4])
    text = "\n\n".join([describe(soak), *failures, f"Seed {seed}, {cpu_seconds:.0f} CPU seconds. {verdict}"])
    (folder / "report.txt").write_text(text + "\n")
    print(text)
    return bool(failures)


sys.exit(main())
