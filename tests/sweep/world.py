"""A table and dredge's state, set up for one scenario at a time, and put back for each of its cases."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import takewhile

from tests.model.writers import rows_of
from tests.sweep import cases, rivals
from tests.sweep.images import Image, Shelf, StateShelf
from tests.sweep.program import Call, Program
from tests.sweep.rest_faults import RestFaults

SEED, QUESTION_SEED = 1, 100


@dataclass
class Promise:
    """What the table must hold."""

    rows: list  # Of the newest version.
    known: dict  # The rows of each version that a writer made.
    kept: set  # Those of them that must be readable.
    tags: dict = field(default_factory=dict)

    def key(self):
        return tuple(row["id"] for row in self.rows), frozenset(self.kept), tuple(self.tags.items())


@dataclass
class Change:
    """What has happened to the table between images."""

    added: set = field(default_factory=set)
    dropped: set = field(default_factory=set)
    gone: set = field(default_factory=set)
    published: set = field(default_factory=set)  # Checkpoints and compacted logs.

    def __bool__(self):
        return bool(self.added or self.dropped or self.gone or self.published)


class World:
    def __init__(self, root, lake):
        self.lake = lake
        self.first, *self._later = lake.fill()
        self.shelf = Shelf(lake.folder, lake.catalog_file, root / "shelf")
        self.states = StateShelf(root / "state")
        self._other_states = StateShelf(root / "other-state")
        self.program = Program(root / "output", root / "state")
        self.other_program = Program(root / "other-output", root / "other-state")
        self._filled = self.shelf.keep()
        self._filled_ids = {row["id"] for row in lake.read(self._filled, self._later[-1]).rows}
        self._replays = {}
        self._questions = 0
        self.lease = self.scenario = None
        self.lead_ms = 0
        self.ask("compact", "--dry-run")
        self._used_state = self.states.take()

    def close(self):
        self.program.close()
        self.other_program.close()

    def run(self, words, seed=None, program=None, fault=None, rival=None):
        command, *rest = (word.format(first=self.first, lease=self.lease) for word in words)
        has_table = not command.startswith(("approvals", "ledger")) and "--all" not in rest
        if seed is None:
            self._questions += 1
            seed = QUESTION_SEED + self._questions
        words = [*command.split(), *(self.lake.args if has_table else []), *rest, "--threads=1"]
        return (program or self.program).run(words, self.lake.now_ms() + self.lead_ms, seed, fault, rival)

    def ask(self, *words):
        run = self.run(words)
        assert run.status == 0, f"{words[0]} ended with {run}"
        return run.report

    def approve(self, run):
        assert run.status == 8, run
        self.ask("approvals approve", run.report["approval_id"])

    def set_up(self, scenario):
        """Runs the scenario in peace, to learn the calls that it makes."""
        self.scenario, self.ids, self.lead_ms = scenario, set(self._filled_ids), 0
        self.shelf.put_back(self._filled)
        self.states.put_back(self._used_state)
        if scenario.prepare:
            scenario.prepare(self)
        self.start, self._start_state = self.shelf.keep(), self.states.take()
        known = {v: self.lake.read(self.start, v).rows for v in self.lake.outline(self.start).parents}
        past = set(list(known)[: list(known).index(self._later[1])])
        self._kept_by_expiry = known.keys() - past
        kept = self._kept_by_expiry if scenario.drops_versions else set(known)
        self._promise = Promise(rows_of(self.ids).to_pylist(), known, kept)
        self._replays.clear()

        self.reset()
        self.peaceful = run = self.disturb(None)
        assert run.status == scenario.status, f"left in peace, it ends with {run}"
        if run.status:
            self.approve(run)
            self.ask(*scenario.words)
        self.doomed = self.change().gone
        assert bool(self.doomed) == scenario.deletes
        self.reset()
        assert not scenario.is_done(self, self.start), "there is nothing to do"
        counts = Counter()
        self.calls = []
        for layer, name, path in run.calls:
            counts[layer] += 1
            self.calls.append(Call(layer, counts[layer], name, path))
        self.blind_calls = cases.blind_calls(self.calls, self.doomed, self.lake)
        self.calls_before_deleting = set(takewhile(lambda call: call not in self.blind_calls, self.calls))

    def reset(self):
        self.shelf.put_back(self.start)
        self.states.put_back(self._start_state)
        self.promise = replace(self._promise, known=dict(self._promise.known), kept=set(self._promise.kept))
        self.lead_ms = self.scenario.lead_ms
        self.deed = None
        self._change, self._since = Change(), (self.start, self.lake.outline(self.start))

    def disturb(self, fault):
        rival = fault and cases.rival_of(fault)
        intrude = rival and (lambda: self._intrude(rival))
        if self.lake.name != "rest":
            return self.run(self.scenario.words, SEED, fault=fault, rival=intrude)
        with RestFaults(self.lake.proxy, self.program, fault, intrude) as faults:
            return replace(self.run(self.scenario.words, SEED), calls=faults.calls)

    def change(self, image=None):
        """What the disturbed run has done by now, leaving out its rival's part."""
        image = image or self.shelf.take()
        (before, earlier), outline = self._since, self.lake.outline(image)
        self._change.added |= outline.parents.keys() - earlier.parents.keys()
        if self.lake.name != "delta":
            self._change.dropped |= earlier.parents.keys() - outline.parents.keys()
        gone = (before.files.keys() & self.start.files.keys()) - image.files.keys()
        self._change.gone |= {path for path in gone if not path.startswith("_dredge/")}
        new = image.files.keys() - before.files.keys()
        self._change.published |= {p for p in new if p.startswith("_delta_log/0") and p.count(".") > 1}
        self._since = image, outline
        return self._change

    def has_lost_first(self):
        try:
            self.lake.read(self.shelf.take(), self.first)
        except AssertionError:
            return True
        return False

    def _intrude(self, rival):
        before = self.shelf.take()
        self.change(before)
        earlier = self._since[1]
        if rival in rivals.WRITERS:
            self.deed = self._write_or_replay(rival, before, earlier)
        else:
            self._other_states.put_back(self._used_state)
            self.deed = rival(self)
        after = self.shelf.take()
        outline = self.lake.outline(after)
        self._since = after, outline
        if not self.deed:
            return
        if self.deed.has_deleted:
            self.promise.kept &= self._kept_by_expiry
        self.promise.kept |= set(self.deed.kept)
        if self.deed.tag:
            self.promise.tags = {"audit": self.deed.tag}
        if self.deed.ids is not None:
            self.promise.rows = self.promise.known[outline.head] = rows_of(self.deed.ids).to_pylist()
            self.promise.kept.add(outline.head)

    def _write_or_replay(self, rival, before, outline):
        """A writer reads the catalog and what that leads to, so its work is the same wherever those are."""
        missing = frozenset(self.start.files.keys() - before.files.keys())
        names = frozenset(file for file in before.files.items() if is_published_metadata(file[0]))
        key = rival, before.catalog, missing, names
        if key in self._replays:
            deed, was, became = self._replays[key]
            self.shelf.put_back(became, was)
            return deed
        with self.lake.ago(0):
            deed = rival(self)
        after = self.shelf.take()
        was, became = only_differing(before, after), only_differing(after, before)
        self.shelf.keep(became)
        if all(self.start.inodes.get(path) == inode for path, inode in was.inodes.items()):
            self._replays[key] = deed, was, became
        return deed


def is_published_metadata(path):
    return path.startswith(("_delta_log/0", "metadata/v"))


def only_differing(image, other):
    inodes = dict(image.inodes.items() - other.inodes.items())
    return Image(image.files, inodes, image.folders - other.folders, image.catalog)
