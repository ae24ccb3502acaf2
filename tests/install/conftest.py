"""The packages, made from the optimised build and only unpacked: nothing is installed on the host."""

import pytest

from harness import PROJECT
from harness.program import BUILD
from install.support import run


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    if not (BUILD / "packaging").exists():
        pytest.skip("the sanitizers' build is not packaged")
    folder = tmp_path_factory.mktemp("packages")
    run(PROJECT / "packaging/package.sh", BUILD, folder)
    return folder


@pytest.fixture(scope="session")
def deb(packages):
    """The package's files, with its control files in DEBIAN."""
    [file] = packages.glob("dredge_*.deb")
    run("dpkg-deb", "--raw-extract", file, packages / "deb")
    return packages / "deb"


@pytest.fixture(scope="session")
def tarball(packages):
    [file] = packages.glob("dredge-*.tar.gz")
    run("tar", "-C", packages, "-xf", file)
    return (packages / file.name.removesuffix(".tar.gz")).rename(packages / "moved elsewhere")
