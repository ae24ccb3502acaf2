"""No test or benchmark may find the user's own service, keys, catalogs or proxies, or ask a cloud for any."""

import os

_OF_THE_USER = ("DREDGE_SERVER", "DREDGE_TOKEN", "DREDGE_CONFIG", "DREDGE_STATE", "AWS_", "PYICEBERG_", "PG")


def isolate() -> None:
    for name in list(os.environ):
        if name.startswith(_OF_THE_USER) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_ENDPOINT_URL="http://127.0.0.1:1",
    )
