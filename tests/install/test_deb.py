"""The .deb, unpacked."""

import os
import re
import shutil

import pytest

from harness.rows import folder_snapshot
from harness.service import Service
from harness.tables import Delta
from install.support import assert_it_works, run

pytestmark = pytest.mark.slow

UNIT = "lib/systemd/system/dredge.service"
TOKEN = {"DREDGE_TOKEN": "0123456789abcdef"}


def test_its_program_works(dredge, deb, tmp_path):
    assert_it_works(dredge, tmp_path, program=deb / "usr/bin/dredge")


def test_it_depends_on_the_package_of_each_library(deb):
    [depends] = re.findall(r"^Depends: (.*)", (deb / "DEBIAN/control").read_text(), re.MULTILINE)
    names = {item.split()[0] for item in depends.split(", ")}
    provided = {os.path.basename(path) for path in run("dpkg-query", "--listfiles", *names).split("\n")}
    needed = set(re.findall(r"NEEDED +(\S+)", run("objdump", "-p", deb / "usr/bin/dredge")))
    assert "libcurl.so.4" in needed and needed <= provided
    assert "ca-certificates" in names


def test_it_keeps_an_edited_configuration_and_has_the_licence_of_what_it_embeds(deb):
    assert (deb / "DEBIAN/conffiles").read_text() == "/etc/dredge/dredge.yaml\n"
    notice = (deb / "usr/share/doc/dredge/copyright").read_text()
    assert "Chart.js Contributors" in notice and "Permission is hereby granted" in notice


def test_its_configuration_names_no_table_and_lets_nobody_in_without_the_token(dredge, deb):
    config = deb / "etc/dredge/dredge.yaml"
    assert dredge.json("config", "check", config, env=TOKEN)["entries"] == []
    assert "DREDGE_TOKEN" in dredge("config", "check", config, status=2).stderr


def test_purging_removes_the_secrets_and_leaves_the_state_and_lakes(dredge, deb, tmp_path):
    folders = [tmp_path / name for name in ("var/lib/dredge", "var/cache/dredge", "etc/dredge")]
    tables = [Delta(folder / "lake").fill(commits=2) for folder in folders]
    config = tmp_path / "dredge.yaml"
    config.write_text("log-format: json")
    where = {"XDG_STATE_HOME": tmp_path / "var/lib"}
    assert " XDG_STATE_HOME=/var/lib " in (deb / UNIT).read_text()
    dredge("pause", "--all", "--reason", "a test", env=where)
    with Service(dredge, config, env=where) as service:
        service.stop(9)  # Leaves the files that lie beside the state file.
    (tmp_path / "etc/dredge/environment").write_text("DREDGE_TOKEN=secret\n")
    assert len(list(folders[0].glob("state.db*"))) > 2
    before = [folder_snapshot(table.folder) for table in tables]
    state = folder_snapshot(folders[0])

    said = run(deb / "DEBIAN/postrm", "purge", env=os.environ | {"DPKG_ROOT": str(tmp_path)})
    assert [os.listdir(folder) for folder in folders[1:]] == [["lake"]] * 2
    assert [folder_snapshot(table.folder) for table in tables] == before
    assert folder_snapshot(folders[0]) == state and "kept /var/lib/dredge/state.db" in said
    assert "everything was paused" in dredge("compact", tables[0].folder, env=where, status=3).stderr


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit_and_finds_it_hardened(deb, tmp_path):
    text, unit = (deb / UNIT).read_text(), tmp_path / "dredge.service"
    assert '\nExecStart="/usr/bin/dredge" serve\n' in text
    unit.write_text(text.replace("/usr/bin/dredge", f"{deb}/usr/bin/dredge"))
    run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit)
    run("systemd-analyze", "security", "--offline=true", "--threshold=15", unit)
