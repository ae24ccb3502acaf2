"""What the soak's threads share: the counts, the journal, the first failure and the signal to stop."""

import json
import random
import threading
import time
import traceback
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime

PATIENCE_SECONDS = 600


class Stage:
    def __init__(self, terms, folder):
        self.terms, self.folder = terms, folder
        self.stopping = threading.Event()
        self.is_overtime = False  # The time is up, and some things have yet to happen.
        self.finished_tables = set()
        self.failures = []
        self._counts = Counter()
        self._lock = threading.Lock()
        self._threads = []
        self._under_way = {}

    def random(self, name):
        """The seed fixes each actor's choices. How they interleave is up to the machine."""
        return random.Random(f"{self.terms.seed}/{name}")

    def count(self, what, table=None, amount=1):
        with self._lock:
            self._counts[what, table and table.name] += amount

    def counted(self, what, table=None):
        """Without a table, the sum over all."""
        with self._lock:
            if table:
                return self._counts[what, table.name]
            return sum(count for (name, _), count in self._counts.items() if name == what)

    def tell(self, event, table=None, **facts):
        line = {"time": datetime.now(UTC).isoformat(), "event": event, "table": table and table.name} | facts
        with self._lock, open(self.folder / "journal.jsonl", "a") as journal:
            journal.write(json.dumps(line, default=str) + "\n")

    def rest(self, seconds, table=None):
        """Gives whether to go on, with that table."""
        return not self.stopping.wait(seconds) and table not in self.finished_tables

    def wait_for(self, table, condition):
        """Gives whether it came true before the end."""
        while not condition():
            if not self.rest(min(self.terms.retention_seconds / 10, 1), table):
                return False
        return True

    @contextmanager
    def judged(self, name):
        """A failure ends the soak at once, so that nothing tidies away its evidence."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # A panic in Rust is no Exception.
            self.failures.append(f"{name}: {traceback.format_exc()}")
            self.stopping.set()
            self.tell("failure", text=self.failures[-1])

    def start(self, name, work, *args):
        def run():
            with self.judged(name):
                work(*args)

        self._threads.append(threading.Thread(target=run, name=name, daemon=True))
        self._threads[-1].start()

    def stop(self):
        self.stopping.set()
        deadline = time.monotonic() + PATIENCE_SECONDS
        for thread in self._threads:
            thread.join(deadline - time.monotonic())
            assert not thread.is_alive(), f"{thread.name} hangs"

    @contextmanager
    def without_lease(self, table):
        """Marks work that relies on the retention alone. Gives a test of whether it has outlasted that."""
        key, began = (table.name, threading.get_ident()), time.time()
        with self._lock:
            self._under_way[key] = began
        try:
            yield lambda: time.time() - began > self.terms.retention_seconds
        finally:
            with self._lock:
                del self._under_way[key]

    def quiet_until(self, table):
        """When the oldest such work began; else now."""
        with self._lock:
            starts = [began for (name, _), began in self._under_way.items() if name == table.name]
            return min([time.time(), *starts])
