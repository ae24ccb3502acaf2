"""Fixtures for every test. docs/development.md lists them."""

import functools
import inspect

import pytest

from harness import corpus as corpus_module
from harness import moto as moto_module
from harness import postgres as postgres_module
from harness import spark as spark_module
from harness.isolation import isolate
from harness.program import Dredge
from harness.proxy import Proxy
from harness.rest import rest_server
from harness.s3 import minio
from harness.s3_tables import S3_FORMATS
from harness.tables import FORMATS

pytest.register_assert_rewrite("iceberg.support", "iceberg.spark_table", "rest.front")

ENGINE_FOLDERS = {"engine", "equality", "sort"}

isolate()


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker(pytest.mark.spark)
        if item.path.parent.name in ENGINE_FOLDERS or "dredge.sanitized" in inspect.getsource(item.function):
            item.add_marker(pytest.mark.optimised)


@pytest.fixture
def dredge(tmp_path_factory):
    """Runs the program: see harness.program.Dredge."""
    program = Dredge(tmp_path_factory.mktemp("home"))
    yield program
    program.close()
    program.check_reports()


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The unpacked corpus: see harness.corpus."""
    if not corpus_module.PRESENT:
        pytest.skip(corpus_module.ABSENT_REASON)
    return corpus_module.Corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(params=FORMATS)
def new_table(request, tmp_path):
    """Runs the test once for each format: `new_table(partition_by=["part"]).fill(partitions=2)`."""
    return functools.partial(FORMATS[request.param], tmp_path / "lake")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One SparkSession for the whole run: see harness.spark."""
    with spark_module.session(tmp_path_factory.mktemp("spark"), 2, spark_module.TINY_TABLES) as session:
        yield session


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """One MinIO for the whole run: see harness.s3."""
    with minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(params=S3_FORMATS)
def new_s3_table(request, s3, tmp_path):
    """As `new_table`, in a bucket of its own, and for a version-hint table too: see harness.s3_tables."""
    return functools.partial(S3_FORMATS[request.param], s3, tmp_path)


@pytest.fixture
def s3_proxy(s3):
    """A proxy in front of it: see harness.proxy."""
    with Proxy(s3.url) as proxy:
        yield proxy


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    """The URL of one emulator of Glue and STS for the whole run: see harness.moto."""
    with moto_module.server(tmp_path_factory.mktemp("moto")) as url:
        yield url


@pytest.fixture(scope="session")
def postgres():
    """One PostgreSQL for the whole run: see harness.postgres."""
    with postgres_module.server() as database:
        yield database


@pytest.fixture(scope="session")
def rest(tmp_path_factory):
    """One Iceberg REST server for the whole run: see harness.rest."""
    with rest_server(tmp_path_factory.mktemp("rest")) as server:
        yield server
