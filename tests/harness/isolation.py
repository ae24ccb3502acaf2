"""No test may find the user's own keys, catalogs or proxies, or ask a cloud for any."""

import os


def isolate() -> None:
    for name in list(os.environ):
        if name.startswith(("AWS_", "PYICEBERG_", "PG")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_ENDPOINT_URL="http://127.0.0.1:1",
    )
