"""A catalog's vending of keys, added to a Front. MinIO's STS limits them to one table."""

import json
import re
import time

import boto3

from harness.proxy import Reply
from harness.s3 import REGION
from rest.front import answer, edited

EXPIRED = Reply(400, b"<Error><Code>ExpiredToken</Code><Message>The token has expired.</Message></Error>")
WRONG_KEYS = {
    "s3.access-key-id": "wrong-id",
    "s3.secret-access-key": "wrong-key",
    "s3.session-token": "wrong",
}


class Vendor:
    """Adds keys to loads, serves the credentials route, and makes the store refuse keys that have expired."""

    def __init__(self, front, s3, store):
        self.front, self.store = front, store
        self.sts = boto3.Session(s3.key_id, s3.secret, region_name=REGION).client("sts", endpoint_url=s3.url)
        self.vended, self.expired, self.config = (
            [],
            set(),
            {"s3.endpoint": store.url, "client.region": REGION},
        )
        self.in_config, self.lifetime_ms = False, 3_600_000
        front.on(lambda request: "x-iceberg-access-delegation" in request.headers, self.load)
        front.on(lambda request: request.path.endswith("/credentials"), self.refresh)
        store.handler = lambda request: EXPIRED if self.key_of(request) in self.expired else request.forward()

    @staticmethod
    def key_of(request):
        return re.search("Credential=([^/]+)", request.headers["authorization"])[1]

    @property
    def secrets(self):
        return [keys[name] for keys in self.vended for name in ("s3.secret-access-key", "s3.session-token")]

    def expire(self):
        self.expired |= {keys["s3.access-key-id"] for keys in self.vended}

    def keys(self, location):
        bucket, folder = location.removeprefix("s3://").split("/", 1)
        objects = {"Action": ["s3:*"], "Resource": [f"arn:aws:s3:::{bucket}/{folder}/*"]}
        listing = {
            "Action": ["s3:ListBucket"],
            "Resource": [f"arn:aws:s3:::{bucket}"],
            "Condition": {"StringLike": {"s3:prefix": [f"{folder}/*"]}},
        }
        policy = {"Version": "2012-10-17", "Statement": [s | {"Effect": "Allow"} for s in (objects, listing)]}
        role = {"RoleArn": "arn:aws:iam::000000000000:role/lake", "RoleSessionName": "catalog"}
        keys = self.sts.assume_role(**role, Policy=json.dumps(policy))["Credentials"]
        self.vended.append(
            {
                "s3.access-key-id": keys["AccessKeyId"],
                "s3.secret-access-key": keys["SecretAccessKey"],
                "s3.session-token": keys["SessionToken"],
                "s3.session-token-expires-at-ms": str(int(time.time() * 1000) + self.lifetime_ms),
            }
        )
        return self.vended[-1]

    def credentials(self, location):
        """The one that counts claims the whole bucket, as if no other table were in it."""
        bucket = self.front.warehouse.location.replace("s3:", "s3a:")
        return [
            {"prefix": "s3", "config": WRONG_KEYS},
            {"prefix": bucket, "config": self.keys(location)},
            {"prefix": f"{location}-other", "config": WRONG_KEYS},
            {"prefix": "gs://elsewhere", "config": {"gcs.oauth2.token": "unused"}},
        ]

    def load(self, request, inner):
        def add(reply):
            location = reply["metadata"]["location"]
            reply["config"] = self.config | (self.keys(location) if self.in_config else WRONG_KEYS)
            reply["storage-credentials"] = [] if self.in_config else self.credentials(location)

        return edited(inner(request), add)

    def refresh(self, request, inner):
        *_, namespace, _, table, _ = request.path.split("/")
        location = f"{self.front.warehouse.location}/{namespace}/{table}"
        return answer(200, {"storage-credentials": self.credentials(location)})
