"""Tables with something to expire, and what the tests ask of a run's report."""

import shutil
from datetime import timedelta

from harness.rows import folder_snapshot
from harness.tables import sample_rows
from iceberg.support import local

LATER = timedelta(days=8)  # Past both formats' default retention.
NOW = ["--older-than", "0s", "--allow-short-retention"]


def retire(table, first_id=1000, files=3):
    """Appends files to partitions of their own, removes them from the table again, and gives their paths."""
    table.append(sample_rows(first_id, files, partitions=first_id + files))
    before = set(table.data_files())
    table.delete(f"id >= {first_id}")
    return before - set(table.data_files())


def restore(table):
    """Puts back the copy in `table.original`. Iceberg's paths are absolute, so a copy works only in place."""
    if table.format == "iceberg":
        table.catalog.engine.dispose()
    if table.root.is_symlink():
        table.root.unlink()
    else:
        shutil.rmtree(table.root)
    shutil.copytree(table.original, table.root)
    return table


def paths(entries, kind=None):
    return {local(entry["path"]) for entry in entries if kind in (None, entry["kind"])}


def reasons(entries):
    return {local(entry["path"]): entry["reason"] for entry in entries}


def versions(entries):
    return [int(entry["version"]) for entry in entries]


def existing(files):
    return {file for file in files if file.exists()}


def contents(table):
    """Like folder_snapshot, without the leases and intents."""
    return {name: digest for name, digest in folder_snapshot(table.root).items() if "_dredge" not in name}


def set_property(table, key, value):
    if table.format == "delta":
        table.load().alter.set_table_properties({key: value}, raise_if_not_exists=False)
    else:
        table.load().transaction().set_properties({key: value}).commit_transaction()


def revive(table, file, version):
    """Makes a retired file live again, as an import or a restore of that version does."""
    if table.format == "delta":
        table.load().restore(version)
    else:
        table.load().add_files([f"file://{file}"])


def once(wanted_event, words, action):
    """A hook that acts at the first such event on a file with those words, and gives the result."""

    def hook(event, file):
        if hook.fired or event != wanted_event or words not in file:
            return None
        hook.fired = True
        return action()

    hook.fired = False
    return hook


def after_the_plan(action):
    """A hook that acts once the run has published its intent to delete."""
    return once("after_put", "intent", action)
