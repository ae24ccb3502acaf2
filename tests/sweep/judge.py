"""What must hold after a disturbed run, and after the runs that follow it."""

from tests.sweep import cases, rivals
from tests.sweep.lakes import DAY_MS

MINUTE_MS = 60_000
UNCERTAIN = {"lost", "silence", "late", "resent"}  # dredge cannot know what came of the call.


def check_table(world, image):
    """Every version that must be there reads as it did, and each of dredge's reads as its parent."""
    lake, promise = world.lake, world.promise
    outline = lake.outline(image)
    assert outline.tags == promise.tags, f"the tags are {outline.tags}"
    expected = dict(promise.known)
    for version, parent in outline.parents.items():
        expected.setdefault(version, expected.get(parent))
    due = promise.kept | (outline.parents.keys() - (promise.known.keys() if lake.name == "delta" else set()))
    for version in due:
        assert lake.read(image, version).rows == expected[version], f"version {version} has other rows"
    assert lake.read(image, outline.head).rows == promise.rows, "the table has other rows"
    if lake.has_stale_hint(image):
        lake.read_as_hinted(image)


def check_status(world, fault, run, change):
    scenario, kind = world.scenario, fault.kind
    is_rival = bool(cases.rival_of(fault))
    error = run.report.get("error")
    assert bool(error) == bool(run.status), f"its status and its report disagree: {run}"
    if run.status == scenario.status:
        return
    assert error, f"it hides a failure: {run}"
    assert f"dredge: {error['cause']}: {error['message']}" in run.stderr, f"it does not say why: {run}"
    assert run.report.get("state_failed", False) == (fault.call.layer == "state"), f"wrong blame: {run}"
    if is_rival and error["cause"] == "not_found":
        taken = world.start.files.keys() - world.shelf.take().files.keys() - change.gone
        assert any(path in error["message"] for path in taken), f"the rival took no such file: {run}"
    elif is_rival:
        assert error["cause"] in ("conflict", "refused"), f"it takes a rival for a failure: {run}"
    elif kind != "resent":
        assert error["cause"] in ("storage", "commit_unknown"), f"it mistakes the cause: {run}"
        signs = ("injected fault", "Input/output error", "state file", "onnection", "Empty reply")
        assert any(sign in error["message"] for sign in signs), f"it does not name the cause: {run}"
    if run.status == 5:
        assert not change.gone, "it deleted files while its commit was in doubt"
    elif run.status == 7:
        assert change, f"it claims to have changed something: {run}"
    else:
        has_committed = change.added or change.dropped
        is_unsure = kind in UNCERTAIN and not has_committed
        assert not change or is_unsure, f"it claims to have changed nothing, but: {change}; {run}"


def check_caution(world, fault, run, change):
    """After a failed read or listing nothing is deleted, unless it is tried again or could decide nothing."""
    call = fault.call
    is_look = call.layer in ("store", "catalog") and call.name in ("read", "stat", "list", "select", "check")
    if is_look and change.gone and call in world.calls_before_deleting:
        is_repeated = run.calls[0] in run.calls[1:]
        assert is_repeated or cases.is_dispensable(call, world.calls), "it deletes after a failed look"


def check_dropped_tag(world, run, change):
    """The REST protocol cannot protect a tag that is made just before an expiry's commit."""
    assert run.status == 4 and "dropped tag audit" in run.stderr, f"it does not tell of the tag: {run}"
    assert not change.gone, "it deletes what the tag could be recovered from"
    world.promise.tags = {}
    world.promise.kept.remove(world.first)
    change.dropped.clear()  # Status 4 stands for this too.


def is_blind_loss(world, fault, image):
    """A writer named old files again between the guard's last look and their deletion."""
    if cases.rival_of(fault) not in (rivals.roll_back, rivals.adopt) or fault.call not in world.blind_calls:
        return False
    try:
        check_table(world, image)
    except AssertionError as failure:
        return "cannot be read" in str(failure)
    return False


def check_blind_loss(run, image):
    assert run.status == 7 and "a commit named it again" in run.stderr, f"it does not tell of the loss: {run}"
    assert "_dredge/leases/pause.json" in image.files, "it leaves the damaged table unpaused"


def check_report(world, run, change):
    report, lake = run.report, world.lake
    if "commits" in report and run.status != 5:
        claimed = {int(commit["version"]) for commit in report["commits"]}
        assert claimed == change.added, f"it reports the commits {claimed}, and made {change.added}"
    if "deleted_files" in report:
        deleted, failed = ({lake.relative(f["path"]) for f in report[key]} for key in ("files", "failed"))
        assert deleted <= change.gone or world.deed, f"it reports as deleted {deleted - change.gone}"
        assert change.gone <= deleted | failed, f"it does not report {change.gone - deleted - failed}"
    elif run.status != 7:
        assert not change.gone, f"it does not report {change.gone}"


def check_ledger(world, change):
    run_id = world.peaceful.report.get("run_id")
    if not world.scenario.uses_state or not run_id:
        return
    asked = world.run(["ledger", run_id])
    if asked.status:
        assert asked.report["error"]["cause"] == "not_found", f"the ledger cannot be read: {asked}"
        assert not change.gone, "files went without an audit"
        return
    record = asked.report
    assert record["outcome"] != "running"
    outcomes = [commit["outcome"] for commit in record["commits"]]
    assert "unknown" not in outcomes, "its commit was never settled"
    landed = {commit["version"] for commit in record["commits"] if commit["outcome"] == "landed"}
    if not world.scenario.deletes:
        assert landed == set(map(str, change.added)), f"the ledger has {outcomes} for {change.added}"
    assert not change.dropped or {"landed", "untraceable"} & set(outcomes), f"the ledger has {outcomes}"
    events = [file for batch in record["batches"] for file in batch["files"]]
    audited = {world.lake.relative(file["path"]) for file in events}
    assert change.gone <= audited, f"went without an audit: {change.gone - audited}"


def lasting(image):
    return {path: digest for path, digest in image.files.items() if not path.startswith("_dredge/")}


def finish(world, seed):
    """An approval serves one run, even one that fails."""
    run = world.run(world.scenario.words, seed)
    if run.status == 8:
        world.approve(run)
        run = world.run(world.scenario.words, seed + 1)
    assert run.status == 0, f"a later run ends with {run}"
    return run


def try_a_lease(world):
    lease = world.ask("lease acquire", "--reader", "--holder=probe", "--ttl=1h", "--wait=0s")
    world.ask("lease release", lease["id"])


def check_sequel(world, fault, image, change, is_recorded):
    scenario = world.scenario
    rival = cases.rival_of(fault)
    world.lead_ms += MINUTE_MS
    if any("/intent-" in path for path in image.files):
        try_a_lease(world)
    if scenario.name == "lease acquire" and world.has_lost_first():
        return
    finish(world, 2)
    finished = world.shelf.take()
    check_table(world, finished)
    if not (scenario.deletes and rival in rivals.REVIVERS and world.deed):
        assert scenario.is_done(world, finished), "the next run leaves work undone"

    world.lead_ms += 20 * MINUTE_MS  # No commit is still on its way by then.
    run = finish(world, 4)
    after = world.shelf.take()
    assert scenario.is_repeatable or run.report["outcome"] == "nothing_to_do", f"a third run has {run}"
    assert (lasting(after), after.catalog) == (lasting(finished), finished.catalog), "a third run writes"
    if is_recorded:
        check_ledger(world, change)
    if temporaries(after):
        check_tidying(world)


def temporaries(image):
    """One that is a second name of another file takes no room, and stays as long as that is needed."""
    inodes = [inode for path, inode in image.inodes.items() if ".dredge-" not in path]
    return [path for path, inode in image.inodes.items() if ".dredge-" in path and inode not in inodes]


def check_tidying(world):
    world.ask("resume")
    world.lead_ms += 8 * DAY_MS
    world.ask("orphans mark")
    world.lead_ms += 2 * DAY_MS
    world.ask("orphans sweep", "--yes")
    try_a_lease(world)  # Which tidies the folder of leases.
    image = world.shelf.take()
    assert not temporaries(image), f"nothing removes {temporaries(image)}"
    check_table(world, image)


class Judge:
    """Follows up each distinct state of the table and the state file once."""

    def __init__(self, world):
        self._world = world
        self._followed = set()
        self.blind_losses = 0

    def try_case(self, fault):
        world = self._world
        world.reset()
        run = world.disturb(fault)
        met = [call[:2] for call in run.calls[:1]]
        assert met == [(fault.call.layer, fault.call.name)], f"the run met {run.calls} instead"
        assert run.has_crashed == (fault.kind == "crash"), f"it ends with {run}"
        image = world.shelf.take()
        change = world.change(image)
        self._note_lease(run)
        if world.lake.name == "rest" and (fault.call.name, cases.rival_of(fault)) == ("POST", rivals.tag):
            check_dropped_tag(world, run, change)
        if is_blind_loss(world, fault, image):
            check_blind_loss(run, image)
            self.blind_losses += 1
            return
        check_table(world, image)
        if not run.has_crashed:
            check_status(world, fault, run, change)
            check_report(world, run, change)
        if fault.kind in ("fail", "lost"):
            check_caution(world, fault, run, change)
        if fault.kind in ("lost", "resent") and fault.call.name == "put" and run.status == 0:
            assert not world.lake.has_stale_hint(image), "it found its commit, and left the hint behind"

        claims_done = run.status == 0 and not cases.rival_of(fault)
        is_recorded = "is not recorded" not in run.stderr
        assert is_recorded or not change.gone, "it deletes without an audit"
        records = world.states.records() if world.scenario.uses_state else ()
        table = frozenset(image.files.items()), image.catalog
        key = hash((table, records, world.promise.key(), repr(change), claims_done, is_recorded))
        if records is not None and key in self._followed:
            return
        assert not claims_done or world.scenario.is_done(world, image), f"the work is not done: {run}"
        check_sequel(world, fault, image, change, is_recorded)
        self._followed.add(key)

    def _note_lease(self, run):
        world = self._world
        is_held = world.scenario.name == "lease renew" or (
            world.scenario.name == "lease acquire" and not run.status
        )
        if is_held:
            world.promise.kept.add(world.first)

    @property
    def states(self):
        return len(self._followed)
