"""The readers of one table, and the check that what is retained exists."""

import time

from tests.soak.leases import lease
from tests.soak.record import in_order
from tests.soak.writers import is_missing_file


def read_under_leases(stage, dredge, table):
    """Holds each version until a later one has lost a file, which shows that the retention has passed it."""
    while stage.rest(stage.terms.retention_seconds / 4, table):
        asked = time.monotonic()
        with lease(stage, dredge, table, "--reader") as version:
            granted = time.monotonic()
            first = in_order(table.read(version))
            table.record.check(first, asked, granted)
            own_files = table.data_files(version)
            has_outlived = stage.wait_for(table, _Witness(stage, table, own_files).is_gone)
            assert in_order(table.read(version)).equals(first), f"leased version {version} has changed"
        stage.count("leased reads", table)
        stage.count("leased reads past the retention", table, has_outlived)
        unless_outlasted(stage, table, lambda: check_retained(stage, table))


def unless_outlasted(stage, table, read):
    """Reads without a lease. Files may be gone if that took longer than the retention."""
    with stage.without_lease(table) as has_outlasted:
        try:
            return read()
        except Exception as error:
            if not (has_outlasted() and is_missing_file(error)):
                raise
            stage.tell("read stalled", table, error=repr(error))
            return None


class _Witness:
    """Watches the files that later versions add. It counts once the leased version alone needs some file."""

    def __init__(self, stage, table, own_files):
        self._stage, self._table, self._own_files = stage, table, own_files
        self._later_files = set()
        self._next_look = 0

    def is_gone(self):
        if time.monotonic() < self._next_look:
            return False
        self._next_look = time.monotonic() + self._stage.terms.retention_seconds / 4
        live = unless_outlasted(self._stage, self._table, self._table.data_files) or self._own_files
        self._later_files |= live - self._own_files
        replaced = self._later_files - live
        return bool(replaced and self._own_files - live and replaced - self._table.folder.times().keys())


def check_retained(stage, table):
    """A version may expire during the check, so only one that is still retained afterwards counts."""
    versions = table.retained()
    try:
        _check_files(table, versions)
    except Exception:
        for version in versions:
            try:
                _check_files(table, [version])
            except Exception as error:
                assert version not in table.retained(), f"retained version {version} is broken: {error}"
    stage.count("retained versions checked", table, len(versions))


def _check_files(table, versions):
    missing = table.files_of(versions) - table.folder.times().keys()
    assert not missing, f"it lacks {sorted(missing)}"
