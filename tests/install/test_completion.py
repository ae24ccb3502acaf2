"""The completions, typed into real shells."""

import os
import pty
import re
import select
import subprocess

import pytest

from harness.service import PATIENCE_SECONDS
from install.support import listed_commands

pytestmark = pytest.mark.slow

# In each, Escape and * puts every match on the line.
SHELLS = {
    "bash": (["bash", "--norc", "--noprofile"], "source /usr/share/bash-completion/bash_completion"),
    "zsh": (
        ["zsh", "--no-rcs"],
        """fpath=($XDG_DATA_DIRS/zsh/vendor-completions $fpath); autoload compinit; compinit -u -D
        zstyle ':completion:every:*' completer _all_matches _complete
        zstyle ':completion:every:*' insert true
        zle -C every complete-word _generic; bindkey -e '\\e*' every""",
    ),
}


class Shell:
    def __init__(self, terminal):
        self._terminal = terminal

    def enter(self, keys):
        """Returns the words that dredge gets."""
        os.write(self._terminal, f"{keys}\r".encode())
        screen = b""
        while not (words := re.search(rb"<<(.*)>>.*ready%", screen, re.DOTALL)):
            assert select.select([self._terminal], [], [], PATIENCE_SECONDS)[0], screen
            screen += os.read(self._terminal, 65536)
        return words[1].decode().split("|")[:-1]

    def offers(self, line):
        return {word.rstrip("=/") for word in self.enter(f"dredge {line}\x1b*")[line.count(" ") :]} - {""}


@pytest.fixture(params=SHELLS)
def shell(request, deb, tmp_path):
    command, setup = SHELLS[request.param]
    (tmp_path / "here/my lake").mkdir(parents=True)
    (tmp_path / "here/dredge.yaml").touch()
    stand_in = "dredge() { printf '<<'; printf '%s|' \"$@\"; echo '>>'; }"
    (tmp_path / "setup").write_text(f"{setup}\n{stand_in}\nPS1='ready%% '\n")
    env = {"PATH": os.environ["PATH"], "HOME": tmp_path, "TERM": "vt100", "XDG_DATA_DIRS": deb / "usr/share"}
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(
        ["setsid", "--ctty", *command], cwd=tmp_path / "here", env=env, **streams
    ) as process:
        try:
            Shell(ours).enter("source ../setup; dredge")
            yield Shell(ours)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_it_offers_the_commands_and_options_that_the_help_lists(dredge, shell):
    listed = listed_commands(dredge)
    assert shell.offers("") == {name.split()[0] for name in listed}
    assert shell.offers("orphans ") == {"mark", "list", "sweep"}
    for name, options in listed.items():
        assert shell.offers(f"{name} --") == options, name


def test_it_offers_values_and_operands(shell):
    assert shell.offers("report --by ") == {"tier", "owner", "table"}
    assert {"zstd", "lz4_raw", "none"} < shell.offers("compact --codec ")
    assert shell.offers("compact --spill-dir ") == {"my lake"}
    assert shell.offers("compact --threads ") == shell.offers("serve ") == set()
    for typed, completed in {
        "compact my": "compact|my lake/",
        "compact --codec=zs": "compact|--codec=zstd",
        "config check dr": "config|check|dredge.yaml",
        "serve --config=dr": "serve|--config=dredge.yaml",
        "--catalog sqlite:///a.db --json rewr": "--catalog|sqlite:///a.db|--json|rewrite-manifests",
        "--holder compact lease ex": "--holder|compact|lease|exec",
        "lease exec t --ttl=1h -- mkfif": "lease|exec|t|--ttl=1h|--|mkfifo",
    }.items():
        assert "|".join(shell.enter(f"dredge {typed}\t")).rstrip("/") == completed.rstrip("/")
