"""The catalogue of guards fits the code. Only `./dev guards` takes the guards out."""

from dataclasses import replace

import pytest

from mutation import catalogue
from mutation.trial import outcome_of_cmocka, outcome_of_reports


def test_each_guard_is_still_in_the_code_and_has_its_test():
    guards = catalogue.load()
    assert len({guard.name for guard in guards}) == len(guards) > 0, "Each guard needs a name of its own."
    if faults := [fault for guard in guards for fault in guard.faults()]:
        pytest.fail("\n".join(faults), pytrace=False)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"code": "is_gone"}, "no longer has `is_gone`"),
        ({"file": "moved.c"}, "no longer has"),
        ({"code": "return"}, "2 times"),
        ({"without": "is_needed"}, "changes nothing"),
        ({"test": "test_a.py::test_it"}, "there is no test"),
        ({"test": ""}, "give either"),
    ],
)
def test_a_stale_entry_is_named_with_its_remedy(tmp_path, change, words):
    (tmp_path / "a.c").write_text("if (is_needed) return 0; return 1;")
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests" / "test_a.py").write_text("\ndef test_it_stays(table): pass")
    guard = catalogue.Guard(
        "area", "a.c", "it stays", "is_needed", "false", "test_a.py::test_it_stays[delta]"
    )
    assert guard.faults(tmp_path) == []

    (fault,) = replace(guard, **change).faults(tmp_path)

    assert words in fault and "area.toml" in fault and './dev guards "it stays"' in fault


@pytest.mark.parametrize(
    ("when", "outcome", "message", "word"),
    [
        ("call", "failed", "assert 1 == 2", "failed"),
        ("call", "passed", None, "passed"),
        ("call", "failed", "['dredge'] ended with status -11\n", "crashed"),
        ("call", "failed", "['dredge'] hangs\n", "crashed"),
        ("call", "skipped", "no server", "was skipped"),
        ("setup", "failed", "no server", "broke in setup"),
    ],
)
def test_only_a_failure_of_the_test_itself_counts(when, outcome, message, word):
    report = pytest.TestReport("a.py::test", ("a.py", 1, "test"), {}, outcome, message, when)
    assert outcome_of_reports([report]).word == word


def test_only_a_failure_of_the_named_unit_test_counts():
    output = "[ RUN      ] a\n[       OK ] a\n[ RUN      ] b\n1 != 2\n[  FAILED  ] b\n[ RUN      ] c\n"
    words = [outcome_of_cmocka(output, name).word for name in "abc"]
    assert words == ["passed", "failed", "did not run to its end"]
