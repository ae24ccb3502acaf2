import pytest

from harness.browser import chromium


@pytest.fixture(scope="module")
def running_browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def browser(running_browser):
    """Nobody is signed in, and an exception or a breach of the page's policy fails the test."""
    yield running_browser
    errors = running_browser.errors()
    running_browser.run(
        "if (origin !== 'null') for (const each of [localStorage, sessionStorage]) each.clear()"
    )
    running_browser.open("about:blank")
    running_browser.emulate()
    assert not errors
