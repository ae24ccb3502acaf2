"""The catalog's faults for a REST catalog, which a proxy injects between dredge and Iceberg's own server."""

from harness.proxy import RESET, Reply, Request

UNAVAILABLE = Reply(503, b'{"error": {"message": "injected fault", "type": "Unavailable", "code": 503}}')


class RestFaults:
    """Stands between them for one run."""

    def __init__(self, proxy, program, fault, rival):
        self._proxy, self._program, self._fault, self._rival = proxy, program, fault, rival
        self._count = 0
        self._late = None
        self.calls = []  # As a run lists its own.

    def __enter__(self):
        self._proxy.handler = self._handle
        return self

    def __exit__(self, *_):
        self._proxy.handler = Request.forward
        self._proxy.requests.clear()
        if self._late:
            self._late.forward()
        if self._proxy.failures:
            raise self._proxy.failures.pop()

    def _handle(self, request):
        self._count += 1
        kind, past = (self._fault.kind, self._count - self._fault.call.number) if self._fault else (None, -1)
        if not self._fault or past == 0:
            self.calls.append(("catalog", request.method, request.path))
        if past < 0 or (past > 0 and kind not in ("outage", "silence")):
            return request.forward()
        if kind in ("lost", "silence", "resent"):
            request.forward()
        if kind == "late":
            self._late = request
        if kind == "crash":
            self._program.crash()
        if kind in ("fail", "outage", "late", "silence"):
            return UNAVAILABLE
        if kind in ("lost", "crash"):
            return RESET
        if kind != "resent":
            self._proxy.handler = Request.forward  # A rival dredge comes this way too.
            self._rival()
        return request.forward()
