"""Races that ThreadSanitizer has found. ./dev test runs these under it too."""

import threading

import pytest

from harness.proxy import Proxy, Reply
from harness.s3 import S3
from harness.service import PATIENCE_SECONDS, Service, write_config


@pytest.mark.slow
def test_a_reload_lifts_the_budget_of_requests_during_a_search(dredge, tmp_path):
    reloaded = threading.Event()

    def deny_after_the_reload(_):
        reloaded.wait(PATIENCE_SECONDS)
        return Reply(403)

    with Proxy(None) as store:
        store.handler = deny_after_the_reload
        tables = {"tables": [{"path": "s3://lake/*", "properties": S3(store.url).properties}]}
        config = write_config(tmp_path / "dredge.yaml", tables | {"budgets": {"requests-per-second": 100}})
        with Service(dredge, config) as service:
            service.wait_until(lambda: store.requests)
            write_config(config, tables)
            assert service.reload()["event"] == "reloaded"
            reloaded.set()
            service.wait_for("search_failed")
