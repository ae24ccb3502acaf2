"""A table's files, on a disk or in MinIO, by their names below the table's location."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from botocore.exceptions import ClientError


class DiskFolder:
    store = "disk"

    def __init__(self, path):
        self.location = str(path)
        self._path = Path(path)

    def times(self):
        """When each file was modified, in seconds."""
        found = {}
        for parent, _, names in os.walk(self._path):
            for name in names:
                with suppress(FileNotFoundError):
                    path = f"{parent}/{name}"
                    found[path[len(self.location) + 1 :]] = os.stat(path).st_mtime
        return found

    def has(self, name):
        return (self._path / name).exists()

    def put(self, name, body):
        (self._path / name).parent.mkdir(parents=True, exist_ok=True)
        (self._path / name).write_bytes(body)

    def remove(self, name):
        (self._path / name).unlink(missing_ok=True)

    def set_time(self, name, seconds):
        with suppress(FileNotFoundError):
            os.utime(self._path / name, (seconds, seconds))


class S3Folder:
    store = "s3"

    def __init__(self, s3, bucket, prefix):
        self.location = f"s3://{bucket}/{prefix}"
        self._client, self._bucket, self._prefix = s3.client, bucket, f"{prefix}/"
        self._client.meta.events.register(
            "before-call.s3.PutObject", _state_time_to_minio, unique_id="state-time"
        )

    def _place(self, name):
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    def times(self):
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._bucket, Prefix=self._prefix
        )
        items = [item for page in pages for item in page.get("Contents", [])]
        return {item["Key"].removeprefix(self._prefix): item["LastModified"].timestamp() for item in items}

    def has(self, name):
        return bool(_unless_missing(self._client.head_object, **self._place(name)))

    def put(self, name, body):
        self._client.put_object(**self._place(name), Body=body)

    def remove(self, name):
        self._client.delete_object(**self._place(name))

    def set_time(self, name, seconds):
        """Puts the file again. A copy onto itself is not atomic in MinIO, whose listings then miss the file.

        One that is deleted in between may come back, as an orphan.
        """
        if found := _unless_missing(self._client.get_object, **self._place(name)):
            same = {"Body": found["Body"].read(), "IfMatch": found["ETag"]}
            time = datetime.fromtimestamp(seconds, UTC).isoformat()
            _unless_missing(self._client.put_object, **self._place(name), **same, Metadata={"time": time})


def _state_time_to_minio(params, **_):
    """The header by which MinIO's own clients keep a file's time when they copy it."""
    if time := params["headers"].get("x-amz-meta-time"):
        params["headers"]["x-minio-source-mtime"] = time


def _unless_missing(call, **options):
    try:
        return call(**options)
    except ClientError as error:
        if error.response["Error"]["Code"] not in ("404", "NoSuchKey"):
            raise
        return None
