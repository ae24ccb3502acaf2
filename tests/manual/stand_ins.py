"""Turns an example's paths, hosts and ids into those of stand-ins, each made when it is first named."""

import functools
import os
import re
import shutil
import ssl
from urllib.parse import quote

from pyiceberg.catalog.glue import GlueCatalog

from executor.conftest import FakeSpark
from harness.proxy import Proxy
from harness.s3_tables import S3Delta, S3Hinted
from harness.servers import self_signed
from harness.service import Service, write_config
from manual.lake import filled, rows

_TOKEN = "a-token-for-the-examples"


def _add_events(catalog):
    catalog.create_namespace("shop")
    filled(catalog.create_table("shop.events", rows(0).schema))


class StandIns:
    """For one block of examples. `fixture` gives a fixture by its name, and `stack` ends what is started."""

    def __init__(self, dredge, lake, folder, fixture, stack):
        self.dredge, self.lake, self.folder, self.fixture, self.stack = dredge, lake, folder, fixture, stack
        self.events = lake.root / "lake/events"
        self.later = None  # How far ahead dredge's clock is.
        self.spark = FakeSpark(folder)
        self.env = {"PATH": f"{folder}:{os.environ['PATH']}", "DREDGE_STATE": folder / "state.db"}
        dredge.env.pop("SPARK_HOME", None)
        self._configure("dredge.yaml")
        self._configure("draft.yaml", tiers={"p1": {"min-snapshots": 30}})
        makers = {
            r"s3://lake/t\b": self._copied_table,
            r"s3://lake/(?:shop/)?events": self._s3_table,
            r"https://minio\.internal:9000": self._s3_over_tls,
            r"https://lake\.example/api/catalog": lambda _: self._warehouse.url,
            r"warehouse=prod": lambda _: f"warehouse={self._warehouse.location}",
            r"glue://eu-west-1": self._glue,
            r"AWS_PROFILE=lake": self._profile,
            r"spark://master:7077": lambda _: "spark://127.0.0.1:1",  # The fake connects to nothing.
            r"https://dredge\.example|http://127\.0\.0\.1:8417": self._service_with_token,
            r"localhost:8417": lambda _: self._serve(),
            r"\$\(sudo grep \^DREDGE_TOKEN= /etc/dredge/environment\)": lambda _: f"DREDGE_TOKEN={_TOKEN}",
            r"127\.0\.0\.1:9000": lambda _: "127.0.0.1:0",
            r"spark-submit backfill\.py|\./export\.sh": self._leased_program,
            r"/lake/t/metadata/00042-1f0c\.metadata\.json": lambda _: lake.metadata_file,
            r"%2Flake%2Fevents": lambda _: quote(str(self.events), safe=""),
            r"(?:(?<=[ '\"=])|(?<=sqlite:///))/(?:lake|copy|scratch)\b": lambda path: f"{lake.root}{path}",
            r"3f2c9a4e-7b1d-4c58-9e06-d41a8b7c5f20": self._lease,
            r"5f1c09ab": lambda _: self._prepare("compact", self.events)["run_id"][:8],
            r"7c2e41d0": lambda _: self._prepare("expire", self.events, status=8)["approval_id"][:8],
        }
        self._names = re.compile("|".join(f"({pattern})" for pattern in makers))
        self._makers = [functools.cache(maker) for maker in makers.values()]

    def put_into(self, line):
        line = self._names.sub(lambda found: self._makers[found.lastindex - 1](found[0]), line)
        hosts = re.findall(r"\b(?!s3:|glue:|sqlite:|file:)\w+://([^/:\s'\"]*)", line)
        hosts += re.findall(r"[\s'\"=]([\w.-]+):\d{2,}", line)
        assert set(hosts) <= {"127.0.0.1"}, f"a host has no stand-in: {line}"
        for path in re.findall(r"(?:[\s'\"=]|sqlite:///)(/[^\s'\"]*)", line):
            assert path.startswith((str(self.lake.root), str(self.folder))), f"{path} has no stand-in"
        return line

    def approve_all(self):
        assert self._prepare("approvals", "approve", "--all", "--yes")["plans"]

    def _prepare(self, *args, **options):
        return self.dredge.json(*args, env=self.env, **options)

    def _configure(self, name, **more):
        config = {
            "catalogs": {"prod": {"uri": f"sqlite:///{self.lake.root}/lake/catalog.db"}},
            "tables": [{"catalog": "prod", "match": "shop.*", "tier": "p1"}, {"path": self.events}],
            "listen": "127.0.0.1:0",
        }
        return write_config(self.folder / name, config | more)

    def _serve(self, **more):
        config = self._configure("served.yaml", **more)
        service = self.stack.enter_context(Service(self.dredge, config))
        service.wait_for("ready")
        return service.url

    def _service_with_token(self, _):
        self.env["DREDGE_TOKEN"] = _TOKEN
        return self._serve(tokens=[{"name": "on-call", "secret": _TOKEN, "role": "admin"}])

    @functools.cached_property
    def _s3(self):
        s3 = self.fixture("s3")
        self.env |= s3.env
        return s3

    def _s3_table(self, name):
        return filled(S3Delta(self._s3, self.folder, prefix=name.removeprefix("s3://lake/"))).location

    def _copied_table(self, _):
        table = filled(S3Hinted(self.fixture("s3"), self.folder, name="t"), 1)
        for key in table.keys():  # noqa: SIM118
            copy = self.lake.root / "copy/t" / key
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(table.get(key))
        return table.location

    def _s3_over_tls(self, _):
        certificate, key = self_signed(self.folder)
        shutil.copy(certificate, self.folder / "ca.pem")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        return self.stack.enter_context(Proxy(self._s3.url, tls=tls)).url

    def _profile(self, assignment):
        s3, file = self._s3, self.folder / "credentials"
        file.write_text(f"[lake]\naws_access_key_id = {s3.key_id}\naws_secret_access_key = {s3.secret}\n")
        self.env["AWS_SHARED_CREDENTIALS_FILE"] = file
        del self.env["AWS_ACCESS_KEY_ID"], self.env["AWS_SECRET_ACCESS_KEY"]
        return assignment

    @functools.cached_property
    def _warehouse(self):
        warehouse = self.fixture("rest").warehouse((self.folder / "rest").as_uri())
        _add_events(warehouse.catalog)
        return warehouse

    def _glue(self, uri):
        url = self.fixture("moto")
        settings = {"endpoint": url, "region": "eu-west-1", "access-key-id": "id", "secret-access-key": "key"}
        properties = {f"glue.{key}": value for key, value in settings.items()}
        catalog = GlueCatalog("glue", warehouse=(self.folder / "glue").as_uri(), **properties)
        _add_events(catalog)
        self.stack.callback(catalog.glue.delete_database, Name="shop")  # The server is shared.
        self.env |= self._s3.env | {"AWS_ENDPOINT_URL_GLUE": url, "AWS_ENDPOINT_URL_STS": url}
        return uri

    def _leased_program(self, command):
        for name in ("spark-submit", "export.sh"):
            (self.folder / name).write_text('#!/bin/sh\ntest -n "$DREDGE_LEASE_ID"\n')
            (self.folder / name).chmod(0o700)
        return command

    def _lease(self, _):
        return self._prepare("lease", "acquire", self.events, "--reader", "--holder=a", "--ttl=1h")["id"]
