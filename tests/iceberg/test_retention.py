"""Which snapshots an expiry keeps, and why. Each test gives the same six snapshots another past."""

import copy
import json

import pytest

from harness.tables import Iceberg
from iceberg.expiry import DAY_MS, backdate, days_ago, paths
from iceberg.support import local, metadata_of

JOB, OPERATOR = "5f" * 16, "a0" * 16
MARKERS = {
    f"writer flink {JOB}/{OPERATOR}": {
        "flink.job-id": JOB,
        "flink.operator-id": OPERATOR,
        "flink.max-committed-checkpoint-id": "7",
    },
    f"writer flink {JOB}": {"flink.job-id": JOB, "flink.max-committed-checkpoint-id": "7"},
    "writer kafka-connect control.group": {"kafka.connect.offsets.control.group": '{"0":5}'},
    "writer spark-streaming q1": {"spark.sql.streaming.queryId": "q1", "spark.sql.streaming.epochId": "3"},
}


class Past:
    """Snapshots go by their number, 0 to 5. Each is the child of the one before, and 60 to 10 days old."""

    def __init__(self, dredge, table, original):
        self.dredge, self.table = dredge, table
        self.metadata = copy.deepcopy(original)
        self.snapshots = self.metadata["snapshots"]
        self.ids = [snapshot["snapshot-id"] for snapshot in self.snapshots]
        self.properties = self.metadata["properties"]
        self.aged(60, 50, 40, 30, 20, 10)

    def aged(self, *days):
        backdate(self.metadata, *days)

    def ref(self, name, number, kind="tag", **settings):
        spelled = {key.replace("_", "-"): value for key, value in settings.items()}
        self.metadata["refs"][name] = {"snapshot-id": self.ids[number], "type": kind, **spelled}

    def main_moved(self, *moves):
        """Replaces the snapshot log by (number, days ago) pairs."""
        log = [{"snapshot-id": self.ids[number], "timestamp-ms": days_ago(days)} for number, days in moves]
        self.metadata["snapshot-log"] = log
        self.metadata["current-snapshot-id"] = log[-1]["snapshot-id"]
        self.ref("main", moves[-1][0], "branch")

    def run(self, *command, **options):
        self.table.current_file.write_text(json.dumps(self.metadata))
        return self.dredge(*command, *self.table.args, "--json", **options).json

    def plan(self, *args, **options):
        return self.run("expire", "--dry-run", *args, **options)

    def dropped(self, *args):
        return [self.ids.index(int(version["version"])) for version in self.plan(*args)["dropped_versions"]]

    def held(self, *args):
        return {self.ids.index(int(v["version"])): v["reason"] for v in self.plan(*args)["held_versions"]}


@pytest.fixture(scope="module")
def six_appends(tmp_path_factory):
    table = Iceberg(tmp_path_factory.mktemp("lake")).fill(6, 1)
    table.current_file = local(table.load().metadata_location)
    return table, metadata_of(table)


@pytest.fixture
def past(dredge, six_appends):
    return Past(dredge, *six_appends)


def test_a_snapshots_age_counts_from_when_it_stopped_being_current(past):
    past.aged(60, 50, 40, 30, 5.1, 4.9)

    plan = past.plan()

    assert past.dropped() == [0, 1, 2, 3]
    assert plan["oldest_version"] == str(past.ids[4]) and plan["held_versions"] == []
    assert paths(plan["files"]) == {local(snapshot["manifest-list"]) for snapshot in past.snapshots[:4]}
    assert [(file["path"], file["reason"]) for file in plan["spared"]] == [
        (past.snapshots[4]["manifest-list"], f"snapshot {past.ids[4]} is kept: current in the last 5d")
    ]


def test_the_last_snapshots_stay_whatever_their_age(past):
    assert past.dropped() == [0, 1, 2, 3, 4]
    assert past.held("--retain-last", 3) == {3: "one of the last 3", 4: "one of the last 3"}
    assert past.plan("--retain-last", 6)["outcome"] == "nothing_to_do"


def test_an_option_goes_before_the_table_and_a_branch_before_both(past):
    past.properties["history.expire.max-snapshot-age-ms"] = str(25 * DAY_MS)
    assert past.dropped() == [0, 1, 2]
    assert past.dropped("--older-than", "35d") == [0, 1]
    past.properties["history.expire.min-snapshots-to-keep"] = "5"
    assert past.dropped() == [0]

    past.ref("main", 5, "branch", max_snapshot_age_ms=15 * DAY_MS, min_snapshots_to_keep=1)

    assert past.dropped("--older-than", "35d", "--retain-last", 6) == [0, 1, 2, 3]


def test_a_tag_keeps_its_snapshot_and_a_branch_its_own_history(past):
    past.ref("audit", 3)
    past.ref("staging", 2, "branch", min_snapshots_to_keep=2)

    assert past.dropped() == [0, 4]
    assert past.held() == {1: "one of the last 2 of branch staging", 2: "branch staging", 3: "tag audit"}
    assert past.plan()["oldest_version"] == str(past.ids[5])
    assert past.plan()["spared"] == []


def test_a_ref_goes_when_its_snapshot_is_past_the_refs_age(past):
    past.properties["history.expire.max-ref-age-ms"] = str(9 * DAY_MS)
    past.ref("due", 0, max_ref_age_ms=59 * DAY_MS)
    past.ref("not-yet", 1, max_ref_age_ms=51 * DAY_MS)
    past.ref("by-the-table", 2, "branch")

    assert sorted(past.plan()["dropped_refs"]) == ["by-the-table", "due"]
    assert past.dropped() == [0, 2, 3, 4]


def test_a_staged_snapshot_stays_until_it_is_past_the_age(past):
    for age, dropped in [(4.9, [0, 1, 2, 3]), (5.1, [0, 1, 2, 3, 5])]:
        past.snapshots[5]["timestamp-ms"] = days_ago(age)
        past.main_moved((3, 30), (4, 20))
        assert past.dropped() == dropped


def test_the_snapshot_that_a_dropped_branch_began_at_ages_from_the_branchs_first_commit(past):
    past.snapshots[5]["parent-snapshot-id"] = past.ids[1]
    for days, dropped in [(4.9, [0, 2, 3]), (5.1, [0, 1, 2, 3, 5])]:
        past.aged(60, 50, 40, 30, 20, days)
        past.main_moved((0, 60), (1, 50), (2, 40), (3, 30), (4, 20))
        assert past.dropped() == dropped


def test_a_snapshot_that_was_rolled_back_from_ages_from_the_rollback(past):
    for age, dropped in [(4.9, [0, 1, 2, 4]), (5.1, [0, 1, 2, 4, 5])]:
        past.main_moved((3, 30), (4, 20), (5, 10), (3, age))
        assert past.dropped() == dropped


def test_the_line_stays_unbroken_down_to_a_snapshot_that_main_was_fast_forwarded_from(past):
    past.main_moved((1, 50), (2, 40), (5, 1))

    assert past.dropped() == [0, 1]


def test_the_windows_hold_what_was_committed_and_what_was_current_within_them(past):
    past.properties["dredge.audit-window"] = "31d"
    assert past.held() == {3: "audit window", 4: "audit window"}
    past.properties["dredge.audit-window"] = "29d"
    assert past.held() == {4: "audit window"}
    past.properties["dredge.rollback-window"] = "31d"
    assert past.held() == {2: "rollback window", 3: "rollback window", 4: "audit window"}


@pytest.mark.parametrize("writer", MARKERS)
def test_a_writers_newest_marker_holds_every_snapshot_up_to_the_tip(past, writer):
    for number in (0, 2):
        past.snapshots[number]["summary"] |= MARKERS[writer]

    assert past.held("--writer-marker-retention", "100d") == {2: writer, 3: writer, 4: writer}
    assert past.dropped("--writer-marker-retention", "41d") == [0, 1]
    assert past.dropped("--writer-marker-retention", "39d") == [0, 1, 2, 3, 4]


def test_each_writer_holds_its_own_stretch_of_each_branch(past):
    past.snapshots[0]["summary"] |= {"spark.sql.streaming.queryId": "a"}
    past.snapshots[3]["summary"] |= {"spark.sql.streaming.queryId": "b"}
    past.snapshots[4]["summary"] |= {"spark.sql.streaming.queryId": "a"}
    past.ref("staging", 1, "branch")

    assert past.held("--writer-marker-retention", "100d") == {
        0: "writer spark-streaming a",
        1: "branch staging",
        3: "writer spark-streaming b",
        4: "writer spark-streaming a",
    }


def test_parents_that_form_a_ring_do_not_hang(past):
    past.snapshots[0]["parent-snapshot-id"] = past.ids[5]

    assert past.dropped() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("key", ["max-snapshot-age-ms", "min-snapshots-to-keep", "max-ref-age-ms"])
def test_a_retention_that_does_not_parse_is_an_error(past, key):
    past.properties[f"history.expire.{key}"] = "7d"
    assert f"history.expire.{key}=7d" in past.plan(status=2)["error"]["message"]

    past.properties.clear()
    past.metadata["refs"]["main"][key] = "7"
    assert key in past.plan(status=1)["error"]["message"]


@pytest.mark.parametrize("command", ["expire", "clean-metadata"])
def test_a_table_that_may_share_its_files_is_refused(past, command):
    for value, status in [("false", 3), ("no", 3), ("TRUE", 0)]:
        past.properties["gc.enabled"] = value
        report = past.run(command, "--dry-run", status=status)
        assert status == 0 or "gc.enabled" in report["error"]["message"]


def test_a_branchs_snapshot_ages_from_its_child(past):
    past.aged(60, 50, 40, 30, 5.1, 4.9)
    past.main_moved((0, 60))
    past.ref("staging", 5, "branch")
    assert past.dropped() == [1, 2, 3]


def test_a_snapshot_that_is_listed_twice_stops_the_expiry(past):
    past.snapshots.append(past.snapshots[5])
    assert "lists a snapshot twice" in past.plan(status=1)["error"]["message"]


def test_a_table_from_the_future_is_not_expired(past):
    past.metadata["last-updated-ms"] = days_ago(-1)
    assert "from now" in past.plan(status=3)["error"]["message"]
