"""Leases through the command line, which works while the service is down."""

from contextlib import contextmanager

from tests.soak.stage import PATIENCE_SECONDS


@contextmanager
def lease(stage, dredge, table, *options):
    """Gives the version that it holds."""

    def command(verb, *words):
        config = ["--config", stage.folder / "clients.yaml"]
        return dredge.json("lease", verb, *table.args, *words, *config, timeout_seconds=2 * PATIENCE_SECONDS)

    held = command("acquire", *options, "--holder=soak", "--ttl=1d", f"--wait={PATIENCE_SECONDS}s")
    stage.tell("lease acquired", table, lease=held)
    if stage.terms.sabotage == "lease":
        command("release", held["id"])
    yield int(held["version"])
    command("release", held["id"])
    stage.tell("lease released", table, id=held["id"])
