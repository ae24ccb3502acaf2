"""The tarball, on a system that has nothing but glibc."""

import re
import shutil
import ssl
import subprocess
from pathlib import Path

import pytest

from harness.proxy import Proxy, Reply
from harness.servers import self_signed
from install.support import assert_it_works, run

pytestmark = pytest.mark.slow

GLIBC = re.compile(r"/(ld-linux[^/]*|lib(c|m|resolv)\.so\.\d)$")
# Takes the root, two folders to see in it, and the command. The mounts end with the process.
ENTER = """set -e
for folder in /proc /dev "$1" "$2"; do mkdir -p "$0$folder"; mount --rbind "$folder" "$0$folder"; done
shift 2
exec unshare --root "$0" "$@"
"""


def loaded_files(tarball):
    return re.findall(r"(/.*) \(0x", run("ldd", tarball / "bin/dredge"))


@pytest.fixture
def root(tarball, tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    for path in filter(GLIBC.search, loaded_files(tarball)):
        copy = folder / path.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    return folder


@pytest.fixture
def bare(root, tarball, tmp_path):
    """Options that run the tarball's program in that root."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("this user may not make namespaces")
    return {
        "program": tarball / "bin/dredge",
        "wrapper": [*unshare, "sh", "-c", ENTER, root, tarball, tmp_path],
    }


def test_it_works_with_no_library_but_glibc(dredge, bare, tmp_path):
    assert_it_works(dredge, tmp_path, **bare)


def test_it_takes_its_own_libraries_before_those_of_the_environment(dredge, tarball, tmp_path):
    (tmp_path / "libnghttp2.so.14").write_text("another's")
    (tmp_path / "libcurl.so.4").write_text("another's")
    dredge("--version", program=tarball / "bin/dredge", env={"LD_LIBRARY_PATH": tmp_path})


@pytest.mark.parametrize(
    "place",
    [
        "etc/ssl/certs/ca-certificates.crt",
        "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "etc/ssl/ca-bundle.pem",
        "named/by/the/variable.pem",
    ],
)
def test_it_trusts_the_authorities_of_the_host_and_no_others(dredge, bare, root, tmp_path, place):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*self_signed(tmp_path))
    env = {"SSL_CERT_FILE": f"/{place}" if place.startswith("named") else ""}
    with Proxy(None, lambda request: Reply(404), tls=context) as server:

        def is_trusted():
            dredge("ledger", "--server", server.url, env=env, status=1, **bare)
            return bool(server.requests)

        assert not is_trusted()
        (root / place).parent.mkdir(parents=True)
        shutil.copy(self_signed(root)[0], root / place)
        assert not is_trusted()
        shutil.copy(tmp_path / "certificate.pem", root / place)
        assert is_trusted()


def test_it_has_the_licence_and_source_of_each_library_and_states_its_glibc(tarball):
    notes, licences = (tarball / "README").read_text(), tarball / "share/doc/dredge/licences"
    packages = dict(re.findall(r"^(\S+)\t(\S+)\t\S+ \(= \S+\)$", notes, re.MULTILINE))
    bundled = [Path(path) for path in loaded_files(tarball) if not GLIBC.search(path)]
    assert {path.resolve().parent for path in bundled} == {tarball / "lib/dredge"}
    assert {path.name for path in bundled} == set(packages)
    for name in [*packages.values(), "chart.js"]:
        text = (licences / name).read_text(errors="replace")
        assert "copyright" in text.lower()
        for cited in re.findall(r"/usr/share/(common-licenses/[\w.-]*\w)", text):
            assert (licences / cited).exists()
    [floor] = re.findall(r"needs glibc 2\.(\d+) or later", notes)
    versions = run("readelf", "--version-info", tarball / "bin/dredge", *bundled)
    assert int(floor) == max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", versions)))
