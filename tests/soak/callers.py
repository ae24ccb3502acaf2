"""Uses the service over HTTP while it works."""

import http.client
import json
import time
from urllib.parse import quote, urlsplit

from tests.soak.stage import PATIENCE_SECONDS

_DROPS_STALLED_CALLERS_SECONDS = 10


class Caller:
    def __init__(self, stage, supervisor, tables, name):
        self._stage, self._supervisor, self._tables = stage, supervisor, tables
        self._random = stage.random(name)

    def run(self):
        calls = {self._look: 90, self._report_query: 5, self._run_command: 3, self._lease: 2}
        stage = self._stage
        while stage.rest(
            self._random.uniform(0, 3 if stage.is_overtime else 2 * stage.terms.call_every_seconds)
        ):
            self._life = self._supervisor.life
            if self._life.is_ready:
                (call,) = self._random.choices(list(calls), list(calls.values()))
                call(f"/api/v1/tables/{quote(self._random.choice(self._tables).id, safe='')}")

    def _look(self, table):
        paths = ["/healthz", "/readyz", "/metrics", "/api/v1/status", "/api/v1/tables", table]
        self._ask(self._random.choice(paths))

    def _report_query(self, table):
        self._ask(f"{table}/queries", {"planning_ms": 12, "partitions": ["part=0"]}, also=[409])

    def _run_command(self, table):
        self._ask(self._random.choice(["/api/v1/runs", "/api/v1/report", f"{table}/leases"]))

    def _lease(self, table):
        """It is short, since a kill may leave it behind. A deletion under way refuses it."""
        asked = {"reader": True, "holder": "caller", "ttl_ms": 3000, "wait_ms": 0}
        if reply := self._ask(f"{table}/leases", asked, also=[409]):
            self._ask(f"{table}/leases/{json.loads(reply)['id']}/release", {})

    def _ask(self, path, body=None, also=()):
        """Gives the reply if it is a success. The service may be busy, or killed meanwhile."""
        began = time.monotonic()
        connection = http.client.HTTPConnection(urlsplit(self._life.url).netloc, timeout=PATIENCE_SECONDS)
        try:
            if self._life.is_ending:  # Its port may be another's by now.
                return None
            if body is None:
                connection.request("GET", path)
            else:
                connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
            reply = connection.getresponse()
            status, text = reply.status, reply.read()
        except (OSError, http.client.HTTPException):
            if self._life.is_ending or time.monotonic() - began > _DROPS_STALLED_CALLERS_SECONDS:
                return None
            raise
        finally:
            connection.close()
        self._stage.count("HTTP requests")
        if status < 300:
            return text
        self._stage.tell("request failed", path=path, status=status, text=text)
        has_stalled = status >= 500 and time.monotonic() - began > _DROPS_STALLED_CALLERS_SECONDS
        is_dropped = status == 404 and self._stage.finished_tables
        assert status in (503, *also) or is_dropped or has_stalled or self._life.is_ending, (
            f"{path}: {status} {text}"
        )
        return None
