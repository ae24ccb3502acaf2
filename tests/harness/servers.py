"""Starts real servers on loopback, and stops them however the tests end."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from harness.cache import CACHE

PROGRAMS = CACHE / "servers" / "bin"
"""Those that ./dev installs from conda-forge."""

_START_SECONDS_MAX = 120
_WITHOUT_PROXY = build_opener(ProxyHandler({}))


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def self_signed(folder: Path) -> tuple[Path, Path]:
    """A certificate for 127.0.0.1, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lake -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-out", str(certificate), "-keyout", str(key)]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    return certificate, key


def get_text(url: str) -> str:
    with _WITHOUT_PROXY.open(url, timeout=120) as reply:
        return str(reply.read().decode())


def answers(url: str) -> bool:
    """Whether a GET succeeds."""
    with suppress(OSError), _WITHOUT_PROXY.open(url, timeout=5):
        return True
    return False


@contextmanager
def running(
    command: Sequence[object],
    folder: Path,
    is_ready: Callable[[], bool],
    env: Mapping[str, str] | None = None,
    user: str | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a server in `folder`, where it logs to server.log. It also ends if this thread does."""
    log = folder / "server.log"
    identity = [f"--reuid={user}", f"--regid={user}", "--clear-groups"] if user else []
    with open(log, "wb") as output:
        server = subprocess.Popen(
            ["setpriv", *identity, "--pdeathsig=KILL", *map(str, command)],
            cwd=folder,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + _START_SECONDS_MAX
        while not is_ready():
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text(errors='replace')[-4000:]}")
            time.sleep(0.05)
        yield server
    finally:
        server.kill()
        server.wait()
