"""Configurations and other small files past a limit."""

import os

import pytest

from harness import leases
from harness.tables import Delta

pytestmark = pytest.mark.slow
MIB = 1 << 20
LAUGHS = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(20))
CHAIN = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(1000))
CONFIGURATIONS = {
    "larger than 16 MiB": lambda: "#" * (16 * MIB + 1),
    ":1: it is nested deeper than 32 levels": lambda: "[" * MIB,
    ":33: it is nested deeper than 32 levels": lambda: CHAIN,
    "over a million values": lambda: LAUGHS,
    "over 16 MiB of text": lambda: f"allowed-hosts: [&a {'x' * MIB}, {'*a, ' * 100_000}]",
    "more than 5,000 keys": lambda: "".join(f"k{n}: 1\n" for n in range(400_000)),
}


@pytest.mark.parametrize("words", CONFIGURATIONS)
def test_a_configuration(refused, tmp_path, words):
    path = tmp_path / "dredge.yaml"
    path.write_text(CONFIGURATIONS[words]())
    refused("compact", tmp_path / "lake", "--config", path, words=[path, words], status=2)


def test_many_variables_in_one_text_take_little_memory(refused, tmp_path):
    path = tmp_path / "dredge.yaml"
    path.write_text(f'state: "{"$${" * 200_000}${{UNSET}}"')
    refused("compact", tmp_path / "lake", "--config", path, words=["UNSET is not set"], status=2)


CATALOG = "catalog:\n  prod:\n"
MANY_KEYS = "    m0: &m {" + "".join(f"k{n}: 1, " for n in range(3400)) + "}\n    m1: *m\n    m2: *m\n"


@pytest.mark.parametrize(
    ("text", "words", "status"),
    [
        (lambda: "#" * (16 * MIB + 1), "larger than 16", 3),
        (lambda: LAUGHS, "over a million values", 2),
        (lambda: CATALOG + MANY_KEYS, "the catalog has more than 10000 keys", 2),
    ],
    ids=["size", "values", "keys"],
)
def test_pyicebergs_configuration(refused, tmp_path, text, words, status):
    path = tmp_path / ".pyiceberg.yaml"
    path.write_text(text())
    env = {"PYICEBERG_HOME": tmp_path}
    refused("compact", "--catalog=prod", "shop.events", words=[path, words], status=status, env=env)


@pytest.mark.parametrize(
    ("variable", "status"),
    [("AWS_CONFIG_FILE", 3), ("AWS_SHARED_CREDENTIALS_FILE", 3), ("AWS_WEB_IDENTITY_TOKEN_FILE", 1)],
)
def test_a_file_of_aws(refused, tmp_path, variable, status):
    path = tmp_path / "file"
    path.write_text("#" * (MIB + 1))
    role = {"AWS_ROLE_ARN": "arn:aws:iam::1:role/lake"} if "TOKEN" in variable else {}
    refused(
        "compact", "s3://lake/t", words=[path, "larger than 1"], status=status, env={variable: path} | role
    )


@pytest.mark.parametrize("command", ["yes", f"head -c {MIB + 1} /dev/zero"])
def test_the_output_of_a_credential_process(refused, tmp_path, command):
    path = tmp_path / "config"
    path.write_text(f"[default]\ncredential_process = {command}\n")
    words = ["credential_process", "printed more than 1 MiB"]
    refused("compact", "s3://lake/t", words=words, status=1, env={"AWS_CONFIG_FILE": path})


def test_a_leases_file(refused, dredge, tmp_path):
    table = Delta(tmp_path / "lake").fill(2)
    table.delete("id < 30")
    leases.acquire(dredge, table)
    (path,) = leases.lease_folder(table).iterdir()
    os.truncate(path, 32 * 1024 + 1)
    at_once = ["--older-than=0s", "--allow-short-retention", "--yes"]
    refused("vacuum", *table.args, *at_once, words=[path, "limit of 32.0 KiB"])
