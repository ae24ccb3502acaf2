"""The short form of the soak. ./dev test runs it under ThreadSanitizer too."""

import pytest

from tests.soak.report import describe
from tests.soak.soak import Soak
from tests.soak.terms import Terms


@pytest.mark.slow
def test_rows_and_leased_versions_survive_every_action_and_kills(dredge, s3, tmp_path):
    soak = Soak(dredge, s3, tmp_path.resolve(), Terms.short(seed=1))
    failures = soak.run()
    assert not failures, "\n\n".join([describe(soak), *failures, f"The evidence is in {tmp_path}"])
