"""cmake --install, from a clone."""

import os
import shutil

import pytest

from harness import PROJECT
from install.support import assert_it_works, run

pytestmark = pytest.mark.slow


def test_a_clone_installs_a_program_that_needs_neither_sources_nor_build(dredge, tmp_path):
    origin, clone, prefix = tmp_path / "dredge.git", tmp_path / "clone", tmp_path / "my prefix"
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    # A repository of its own takes the files as they are now, committed or not, and needs no .git here.
    run("git", "init", "--bare", origin, env=env)
    git = ["git", "--git-dir", origin, "--work-tree", PROJECT, "-c", "user.name=test", "-c", "user.email="]
    run(*git, "add", "--all", cwd=PROJECT, env=env)
    run(*git, "commit", "--message", "All files", cwd=PROJECT, env=env)
    run("git", "clone", origin.as_uri(), clone, env=env)

    unoptimised = ["-DCMAKE_BUILD_TYPE=None", "-DDREDGE_TESTS=OFF"]
    run("cmake", "-S", ".", "-B", "build", "-G", "Ninja", *unoptimised, cwd=clone)
    assert " -Werror " not in (clone / "build/compile_commands.json").read_text()
    run("cmake", "--build", "build", cwd=clone)
    run("cmake", "--install", "build", "--prefix", prefix, cwd=clone)
    shutil.rmtree(clone)

    assert_it_works(dredge, tmp_path, program=prefix / "bin/dredge")
    unit = (prefix / "lib/systemd/system/dredge.service").read_text()
    assert f'\nExecStart="{prefix}/bin/dredge" serve\n' in unit
    for name in ("man/man1/dredge.1", "bash-completion/completions/dredge", "zsh/site-functions/_dredge"):
        assert "orphans sweep" in (prefix / "share" / name).read_text()
