"""A fleet of more than one page. With DREDGE_CONSOLE_TABLES=3000 and -s, it also measures the console."""

import os
import shutil
import statistics

import pytest

from harness.procfs import cpu_seconds
from harness.service import Service, write_config
from harness.tables import Delta, sample_rows

TABLES = int(os.environ.get("DREDGE_CONSOLE_TABLES", 60))
PAGE = 50
# Does something, and gives the milliseconds until the first row names another table.
TIMED = """const first = () => document.querySelector("tbody a").textContent;
    const [before, start] = [first(), performance.now()];
    %s;
    return new Promise((resolve) => new MutationObserver(
        () => first() !== before && requestAnimationFrame(() => resolve(performance.now() - start))
    ).observe(document.body, {subtree: true, childList: true}))"""
SORT = "[...document.querySelectorAll('th button')].find((each) => each.textContent === 'Files').click()"
SEARCH = """const box = document.querySelector("input[type=search]");
    box.value = arguments[0]; box.dispatchEvent(new Event("input"))"""


@pytest.mark.slow
def test_search_sort_and_pages_cover_the_whole_fleet(browser, dredge, tmp_path):
    model, files = Delta(tmp_path / "model"), {}
    for count in range(1, 4):
        model.append(sample_rows(count, 1))
        for number in range(count - 1, TABLES, 3):
            folder = shutil.copytree(model.folder, tmp_path / f"lake/t{number:04}", copy_function=os.link)
            files[str(folder)] = count
    config = write_config(
        tmp_path / "dredge.yaml", {"tables": [{"path": tmp_path / "lake/*"}], "poll-interval": "30s"}
    )
    dredge("pause", "--all", "--config", config)  # So that the pass only samples.
    dredge("run", "--config", config, timeout_seconds=3600)
    names = sorted(files)
    by_files = sorted(names, key=lambda name: -files[name])

    def measure(what, script, arguments):
        before = cpu_seconds(service.pid)
        times = [browser.run(TIMED % script, each) for each in arguments]
        each_ms = 1000 * (cpu_seconds(service.pid) - before) / len(times)
        median_ms = statistics.median(times)
        print(f"{what} {TABLES} tables: median {median_ms:.0f} ms; the service's CPU {each_ms:.0f} ms")

    with Service(dredge, config) as service:
        service.wait_for("ready")
        browser.open(f"{service.url}/#/tables")
        browser.wait_for(".pager", f"1–{PAGE} of {TABLES:,}")
        assert browser.texts("tbody a") == names[:PAGE]
        measure("sorting", SORT, range(9))
        assert browser.texts("tbody a") == by_files[:PAGE]
        browser.click("button", "Next")
        browser.wait_for(".pager", f"{PAGE + 1}–")
        assert browser.texts("tbody a") == by_files[PAGE : 2 * PAGE]
        measure("searching", SEARCH, [name[-6:] for name in names[-9:]])
        assert browser.texts("tbody a") == names[-1:]
