import functools

import pytest

from harness.tables import Iceberg
from iceberg.handmade import Handmade
from iceberg.spark_table import SparkTable
from iceberg.support import Hinted


@pytest.fixture(params=[Iceberg, Hinted], ids=["sql", "hint"])
def either_catalog(request, tmp_path):
    """Like `new_table`, but once for each kind of catalog."""
    return functools.partial(request.param, tmp_path / "lake")


@pytest.fixture
def sql_table(tmp_path):
    return functools.partial(Iceberg, tmp_path / "lake")


@pytest.fixture
def handmade(tmp_path):
    return functools.partial(Handmade, tmp_path / "lake")


@pytest.fixture
def spark_table(spark, dredge, tmp_path):
    return functools.partial(SparkTable, spark, dredge, tmp_path / "lake")
