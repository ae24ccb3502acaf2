"""Folders and files that a search must treat apart from the rest."""

from datetime import timedelta

from harness.leases import acquire
from iceberg.support import edit_metadata, metadata_of
from orphans.support import paths, plant, plant_flink_checkpoint


def test_an_index_and_metadata_under_a_delta_table_are_spared(delta):
    planted = {plant(delta.table.folder / name) for name in ["_delta_index/a", "metadata/b.avro"]}
    report = delta.mark()
    assert paths(report["files"]) == {delta.stray} and paths(report["spared"]) == planted


def test_a_link_to_the_table_itself_puts_every_file_in_doubt(delta):
    (delta.table.folder / "again").symlink_to(".")
    report = delta.mark()
    assert not report["files"] and delta.stray in paths(report["spared"])


def test_the_share_is_taken_for_metadata_apart(iceberg):
    for number in range(21):
        plant(iceberg.table.folder / "metadata" / f"{number}.avro")
        plant(iceberg.table.folder / "data" / f"{number}.parquet", timedelta(0))
    assert "in the metadata folder" in iceberg.mark(status=3)["error"]["message"]


def test_a_flink_manifest_in_a_folder_of_its_own_counts_and_must_be_read(iceberg, tmp_path):
    manifest, data = plant_flink_checkpoint(iceberg.table.folder, metadata_of(iceberg.table))
    (folder := tmp_path / "flink").mkdir()
    manifest = manifest.rename(folder / manifest.name)
    own = {"flink.manifests.location": str(folder)}
    edit_metadata(iceberg.table, lambda metadata: metadata["properties"].update(own))

    assert paths(iceberg.mark()["spared"]) == {data}
    manifest.write_bytes(manifest.read_bytes()[:-20])
    assert "Flink" in iceberg.mark(status=1)["error"]["message"]


def test_a_writer_with_a_prefix_covers_metadata_and_manifests_anywhere(dredge, iceberg):
    covered = {plant(iceberg.table.folder / name) for name in ["metadata/a.stats", "elsewhere/b.avro"]}
    acquire(dredge, iceberg.table, "--prefix=staging", kind="writer")
    report = iceberg.mark()
    assert paths(report["files"]) == {iceberg.stray} and paths(report["spared"]) == covered
