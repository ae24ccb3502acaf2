import pytest

from harness.gate import Gate
from harness.service import write_config
from harness.tables import Delta, Iceberg


class Lake:
    """Delta tables in one folder and Iceberg tables in one catalog, with one configuration and state."""

    def __init__(self, root):
        self.root = root
        self.state = ["--state", root / "state.db"]
        self._has_catalog = False
        (root / "delta").mkdir()

    def table(self, format="delta", name="events", **options):
        """It has the service's name for it as `id`."""
        if format == "delta":
            table = Delta(self.root / "delta" / name, **options)
            table.id = str(table.folder)
        else:
            table = Iceberg(self.root / "iceberg", name=f"shop.{name}", **options)
            table.id = f"prod:{table.name}"
            self._has_catalog = True
        return table

    def configure(self, p2=None, first=(), rest=None):
        """The entries `first` come before those of the two formats. A beat is a second."""
        config = {
            "tables": [*first, {"path": self.root / "delta/*"}],
            "tiers": {"p2": {"small-file-debt-within": "6s"} | (p2 or {})},
            "budgets": {"threads": 2},
        }
        if self._has_catalog:
            config["catalogs"] = {"prod": {"uri": f"sqlite:///{self.root}/iceberg/catalog.db"}}
            config["tables"].append({"catalog": "prod", "match": "shop.*"})
        return write_config(self.root / "dredge.yaml", config | (rest or {}))


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path.resolve())


@pytest.fixture(params=["delta", "iceberg"])
def format(request):
    return request.param


@pytest.fixture
def gate(dredge, tmp_path):
    gate = Gate(tmp_path, dredge.tool("dredge_hooked"))
    yield gate
    gate.open()


@pytest.fixture
def hooked(dredge):
    """The options for a shell command as the hook: see tests/tools/dredge_hooked.c."""
    return lambda script: {"program": dredge.tool("dredge_hooked"), "env": {"DREDGE_HOOK": script}}
