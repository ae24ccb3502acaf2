"""What the console's tests do again and again."""

from urllib.parse import quote

from api.client import SECRETS
from harness.browser import ENTER

EAGER = {"small-file-debt-within": "1s"}
HELD = EAGER | {"modes": {"compact": "approve"}}


def card(title):
    return f'.card[aria-label="{title}"]'


def table_page(table_id, tab=""):
    return f"#/tables/{quote(str(table_id), safe='')}?tab={tab}"


def sign_in(browser, url, page="", role="admin"):
    browser.open(f"{url}/{page}")
    browser.type("input[type=password]", SECRETS[role] + ENTER)
    browser.wait_for(".top .tag", role)


def go(browser, page):
    """Returns once all of the page has loaded."""
    browser.run(
        "document.querySelector('main').replaceChildren(); location.hash = ''; location.hash = arguments[0]",
        page,
    )
    browser.wait_until(
        lambda: browser.texts("main h1, main [role=alert]") and not browser.texts("main .empty", "Loading"),
        page,
    )


def confirm(browser, button, reason=""):
    browser.wait_for("dialog")
    browser.press(reason)
    browser.click("dialog button", button)
    browser.wait_for_count("dialog", 0)
