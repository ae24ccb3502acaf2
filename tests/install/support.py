"""What an installed dredge must be able to do, however it got there."""

import re
import subprocess

from harness import PROJECT
from harness.rows import assert_same_rows
from harness.servers import get_text
from harness.service import Service, write_config
from harness.tables import Delta, Iceberg


def run(*command, status=0, **options):
    """Returns what it printed: on standard error, if it is to fail."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == status, f"{command}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stderr if status else done.stdout


def assert_it_serves_the_console(url):
    page = get_text(f"{url}/")
    assert page == (PROJECT / "web/index.html").read_text()
    linked = {path: get_text(f"{url}/{path}") for path in re.findall(r'(?:src|href)="(console/[^"]+)"', page)}
    assert "Chart.js v3" in linked["console/chart.min.js"]
    assert linked["console/main.js"] == (PROJECT / "web/main.js").read_text()


def assert_it_works(dredge, folder, **options):
    """It compacts as a command and through a service's child, and serves the console."""
    by_hand, served = Iceberg(folder / "iceberg").fill(), Delta(folder / "delta").fill()
    rows = served.read()
    dredge("compact", *by_hand.args, "--state", folder / "state.db", cwd=folder, **options)
    config = write_config(folder / "dredge.yaml", {"tables": [{"path": served.folder}]})
    with Service(dredge, config, cwd=folder, **options) as service:
        service.wait_for("job_ended", action="compact", outcome="done")
        assert_it_serves_the_console(service.url)
    for table in by_hand, served:
        assert len(table.data_files()) == 1
        assert_same_rows(table.read(), rows)


def listed_commands(dredge):
    """Each command's name, with the options that its help lists."""
    overview = dredge("--help").stdout.split("\nCommands\n")[1].split("\n\n")[0]
    names = re.findall(r"^  (\S+(?: \S+)?)  ", overview, re.MULTILINE)
    assert {"compact", "lease exec"} < set(names)
    return {
        name: set(re.findall(r"^  (--[a-z-]+)", dredge(*name.split(), "--help").stdout, re.MULTILINE))
        for name in names
    }
