import pytest

from harness.limits import memory_cap

MIB = 1 << 20


def listing(folder):
    """Files here are too large to digest, and no write keeps a file's time."""
    return {
        path: (path.stat().st_size, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


@pytest.fixture
def refused(dredge, tmp_path):
    """Runs a command under a cap on memory and CPU time. It must fail with these words, and change nothing.

    `lake` in the test's folder is what must stay as it is.
    """

    def run(*args, words, status=3, memory_mib=32, peak_mib=None, **options):
        peak_bytes = (peak_mib or memory_mib + 64) * MIB
        # Memory that is reserved and never touched counts for the cap, and is no harm.
        wrapper = [] if dredge.sanitized else [*memory_cap(2 * peak_bytes), "--cpu=20"]
        before = listing(tmp_path / "lake")
        limits = [f"--memory={memory_mib}MiB", "--threads=1"]
        result = dredge(*args, *limits, status=status, wrapper=wrapper, **options)
        said = " ".join((result.stdout + result.stderr).split())
        assert [word for word in map(str, words) if word not in said] == [], said[:2000]
        assert dredge.sanitized or result.peak_rss_bytes <= peak_bytes
        assert listing(tmp_path / "lake") == before

    return run
