"""Which faults can meet which calls.

fail      the call is not carried out
outage    nor is any later one of its layer
lost      it is carried out, and reports a failure; a listing has shown half of its entries
silence   so does every later one, which leaves dredge blind but able to delete
late      a commit times out, and lands after the run has ended
resent    a commit lands, and is answered as its second try would be: with a conflict
crash     the process is killed before the call
"""

from tests.sweep import rivals
from tests.sweep.program import Fault

COMMITS = {"put", "publish", "update", "POST"}
READS = {"read", "stat", "select", "check", "open", "map", "GET", "HEAD"}
RIVAL = "rival: "


def kinds_for(call):
    yield from ("fail", "outage", "crash")
    if call.name not in READS and call.name != "sync":  # The answer is all that there is to those.
        yield "lost"
        if call.layer != "state":  # Nothing is deleted through it.
            yield "silence"
    if call.name in COMMITS:
        yield from ("late", "resent")


def faults_for(scenario, lake, calls):
    for call in calls:
        if lake.name == "rest" and call.layer != "catalog":
            continue  # The same calls as under the SQL catalog.
        if call.layer == "state" and lake.name == "hint":
            continue  # Likewise.
        if call.layer != "state" and not scenario.sweeps_table:
            continue
        yield from (Fault(call, kind) for kind in kinds_for(call))
        if call.layer in ("store", "catalog"):
            possible = (rival for rival in scenario.rivals if rival is not rivals.tag or lake.name != "delta")
            yield from (Fault(call, RIVAL + rival.__name__) for rival in possible)


def rival_of(fault):
    return getattr(rivals, fault.kind.removeprefix(RIVAL)) if fault.kind.startswith(RIVAL) else None


def blind_calls(calls, doomed, lake):
    """From the guard's last look to the last deletion, when the manual warns that it sees no commit.

    This is worked out from the deletions backwards, so a guard that looked earlier would not widen it.
    """
    calls = [call for call in calls if call.layer in ("store", "catalog")]
    removals = [
        i for i, call in enumerate(calls) if call.name == "remove" and lake.relative(call.path) in doomed
    ]
    if not removals:
        return set()
    start = removals[0]
    while calls[start - 1].name == "stat" and is_on_the_way(lake.relative(calls[start - 1].path), doomed):
        start -= 1
    if calls[start - 1].path.endswith(".json"):
        start -= 1  # A look ends at the newest metadata file, when it has found that none follows.
    while ".gz" in calls[start - 1].path:
        start -= 1  # Those spellings of the next version are looked for after the one that the rival writes.
    return set(calls[start : removals[-1] + 1])


def is_on_the_way(path, doomed):
    return any(f"{file}/".startswith(f"{path}/") for file in doomed)


def is_dispensable(call, calls):
    """A listing stands in for a version hint, one spelling of a version for the others, and a hint that a
    commit fails to write is looked at again before anything goes."""
    since_hint = [other for other in calls if other.layer == "store" and 0 < call.number - other.number <= 2]
    return any(
        ("version-hint" in call.path, ".gz" in call.path, *(other.name == "replace" for other in since_hint))
    )
