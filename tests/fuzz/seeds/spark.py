"""Orders and replies, as dredge encodes them for the tables that other targets start from."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from fuzz.seeds import delta, iceberg
from fuzz.seeds.files import Files, join
from harness import PROJECT


def messages(folder: Path) -> Iterator[Files]:
    for target, tables in [("manifests", iceberg.tables), ("delta_commits", delta.commits)]:
        inputs = []
        for number, files in enumerate(tables(folder)):
            inputs.append(folder / f"{target}-{number}")
            inputs[-1].write_bytes(join(files))
        command: list[str | Path] = [PROJECT / "build-fuzz" / "fuzzer", f"--target={target}", *inputs]
        variables = {"FUZZ_PRINT_MESSAGES": "1", "LLVM_PROFILE_FILE": "/dev/null"}
        printed = subprocess.run(command, check=True, capture_output=True, text=True, env=variables).stdout
        order = b""
        for name, digits in map(str.split, printed.splitlines()):
            message = bytes.fromhex(digits)
            if name == "order":
                order = message
            else:
                yield {"order": order, name: message} if name == "reply" else {name: message}
