"""Prepares a target's folder, runs libFuzzer on it, and reads what that says."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from fuzz.seeds import SEEDS
from fuzz.seeds.files import join
from harness import PROJECT

BUILD = PROJECT / "build-fuzz"
FUZZER = BUILD / "fuzzer"
CASES = PROJECT / "tests" / "fuzz" / "cases"
DECODERS = {
    words[0]: [PROJECT / "src" / f"{name}.c" for name in words[1:]]
    for words in map(str.split, (PROJECT / "tests" / "fuzz" / "decoders.txt").read_text().splitlines())
    if words[0] != "#"
}

# A configuration can name any variable, so a target sees none of the user's.
_ENVIRONMENT = {
    "PATH": "/usr/lib/llvm-14/bin:/usr/bin:/bin",
    "LLVM_PROFILE_FILE": os.devnull,
    "SECRET": "0123456789abcdef",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "ASAN_OPTIONS": "handle_abort=1:quarantine_size_mb=32:malloc_context_size=6:hard_rss_limit_mb=1024",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}
# libFuzzer's timeout goes by the wall clock, so main.c has its own. Its limit on memory counts the peak
# of the process that started it, so the sanitizer's is used.
_LIMITS = [
    "-timeout=0",
    "-malloc_limit_mb=128",
    "-rss_limit_mb=0",
    "-max_len=32768",
    "-print_final_stats=1",
]


@dataclass(frozen=True)
class Outcome:
    status: int
    log: str
    cpu_seconds: float

    @property
    def executions(self) -> int:
        return sum(map(int, re.findall(r"^stat::number_of_executed_units: (\d+)", self.log, re.MULTILINE)))


def write_seeds(target: str, folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        for number, files in enumerate(SEEDS[target](Path(scratch))):
            (folder / f"{number:03}").write_bytes(join(files))
    return folder


def write_dictionary(target: str, path: Path) -> Path:
    """The words that the decoders compare with. libFuzzer cannot see into the libraries that look them up."""
    sources = [*DECODERS[target], *([PROJECT / "src/policy/keys.c"] if target == "configuration" else [])]
    code = re.sub(r"#include.*", "", "".join(source.read_text() for source in sources))
    path.write_text(
        "".join(f"{word}\n" for word in sorted({'"0"', *re.findall(r'"[\w.()\[-]{2,60}"', code)}))
    )
    return path


def _cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def run(
    target: str, arguments: list[object], log: Path, cpu_seconds: float | None = None, **variables: str
) -> Outcome:
    """Until libFuzzer ends by itself, or has had that much CPU time. Findings are saved beside the log."""
    command = [FUZZER, f"--target={target}", f"-artifact_prefix={log.parent}/", *_LIMITS]
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, [*command, *arguments])), stdout=output, stderr=output, env=_ENVIRONMENT | variables
        )
    try:
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            # Before it has started, libFuzzer has no handler for the signal.
            if cpu_seconds and _cpu_seconds(process) >= cpu_seconds and b"INITED" in log.read_bytes():
                process.send_signal(signal.SIGUSR1)
                cpu_seconds = None
            time.sleep(0.1)
        used_seconds = _cpu_seconds(process)
    finally:
        process.kill()
    return Outcome(process.wait(), log.read_text(errors="replace"), used_seconds)


def covered_lines(target: str, inputs: list[Path], folder: Path) -> dict[Path, tuple[int, int]]:
    """For each of the target's decoders, how many lines these folders of inputs reach, of how many."""
    raw, profile = folder / "profile.raw", folder / "profile"
    raw.unlink(missing_ok=True)
    replay = run(target, ["-runs=0", *inputs], folder / "replay-log", LLVM_PROFILE_FILE=str(raw))
    assert replay.status == 0, replay.log[-5000:]
    subprocess.run(["llvm-profdata-14", "merge", "--sparse", raw, "-o", profile], check=True)
    export: list[str | Path] = [
        "llvm-cov-14",
        "export",
        "--summary-only",
        FUZZER,
        f"--instr-profile={profile}",
    ]
    files = json.loads(subprocess.check_output([*export, *DECODERS[target]]))["data"][0]["files"]
    lines = {Path(file["filename"]): file["summary"]["lines"] for file in files}
    return {path: (lines[path]["covered"], lines[path]["count"]) for path in DECODERS[target]}
