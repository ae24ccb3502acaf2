"""Stopping the job that runs, which pauses nothing."""

from api.client import TOKENS, Client
from harness.gate import Gate
from harness.rows import assert_same_rows
from harness.service import Service, write_config
from harness.tables import Delta

STOP = "tables/{table}/stop"


def test_only_the_named_job_stops_and_its_action_is_tried_again(dredge, tmp_path):
    table = Delta(tmp_path / "events").fill()
    rows, version = table.read(), table.version()
    gate = Gate(tmp_path, dredge.tool("dredge_hooked"))
    gate.shut()
    tiers = {"p2": {"small-file-debt-within": "1s"}}
    config = {"tokens": TOKENS, "tiers": tiers, "tables": [{"path": table.folder}]}
    with Service(dredge, write_config(tmp_path / "dredge.yaml", config), **gate.at("written")) as service:
        api = Client(service.url)
        service.wait_until(gate.arrivals)
        (job,) = api.get("status")["jobs"]
        assert (job["table"], job["action"], job["stoppable"]) == (str(table.folder), "compact", True)
        assert api.post(STOP, {"job": "an earlier one"}, table=table.folder)["job"] is None
        assert api.post(STOP, {"dry_run": True}, table=table.folder)["job"] == job
        assert api.get("tables/{table}", table=table.folder)["jobs"] == [job]

        with gate.expecting_sigterm():
            stopped = api.post(STOP, {"job": job["id"], "reason": "peak hour"}, table=table.folder)
        assert stopped["job"] == job | {"stopping": True}
        assert "peak hour" in service.wait_for("api_change")["message"]
        ended = service.wait_for("job_ended", action="compact")
        assert (ended["outcome"], ended["message"]) == ("cancelled", "it was stopped by the admin token")

        service.wait_for("job_ended", action="compact", outcome="done")
        (last,) = api.get("tables/{table}", table=table.folder)["last_jobs"]
        reason = service.lines("job_started", action="compact")[-1]["message"]
        assert (last["action"], last["outcome"], last["reason"]) == ("compact", "done", reason)
        assert not service.lines("paused") and not service.lines("degraded")
        assert api.post(STOP, {"job": job["id"]}, table=table.folder)["job"] is None
    assert len(table.data_files()) == 1 and table.version() == version + 1
    assert_same_rows(table.read(), rows)
