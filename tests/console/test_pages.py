"""The console in a real browser, on a lake in which everything that can have a name has a hostile one."""

import contextlib
import shutil
import time
from types import SimpleNamespace

import pyarrow as pa
import pytest

from api.client import SECRETS, TOKENS, Client
from console.steps import EAGER, HELD, card, confirm, go, sign_in, table_page
from harness.browser import DOWN, ENTER, ESCAPE, RIGHT, TAB
from harness.program import Dredge
from harness.proxy import Proxy, Reply
from harness.rows import assert_same_rows
from harness.service import Service, write_config
from harness.tables import Delta, Iceberg

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=document.write(1)>"
ODD_FOLDER = f"{MARKUP}\"'&amp; #?%2F[1]\x1b\u202e"
ODD_FOLDER_SHOWN = ODD_FOLDER.replace("\x1b", r"\x1b").replace("\u202e", r"\u202e")
ORDERS = "prod:shop.<b>orders"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """`orders` is compacted and waits to be expired. `odd` waits to be compacted. `broken` is degraded."""
    root = tmp_path_factory.mktemp("site").resolve()
    short_history = {"history.expire.max-snapshot-age-ms": "1"}
    orders = Iceberg(root / "iceberg", [], short_history, name="shop.<b>orders").fill(commits=1)
    orders.load().manage_snapshots().create_tag(orders.version(), MARKUP).commit()
    orders.fill(commits=4)
    odd = Delta(root / "draft", ["day", "region"])
    for commit in range(6):  # The first day gets a file from each commit, and the second from two.
        days = [1, 2] if commit < 2 else [1]
        rows = [{"day": day, "region": region, "id": commit} for day in days for region in ["<i>", "eu"]]
        odd.append(pa.Table.from_pylist(rows))
        if commit == 3:
            odd.load().create_checkpoint()
    broken = shutil.copytree(odd.folder, root / "delta" / "<script>broken")
    max(broken.glob("_delta_log/*.json")).write_text("{")
    odd = odd.folder.rename(root / "delta" / ODD_FOLDER)
    config = {
        "tokens": TOKENS,
        "catalogs": {"prod": {"uri": orders.args[1]}},
        "budgets": {"threads": 2, "memory": "1GiB"},
        "tiers": {"p1": EAGER | {"snapshot-retention": "1s", "min-snapshots": 1}, "p3": HELD},
        "tables": [
            {"catalog": "prod", "match": "shop.*", "tier": "p1", "override": {"target-file-size": "64MiB"}},
            {"path": root / "delta/*", "tier": "p3", "owner": MARKUP},
        ],
    }
    time.sleep(1)  # So that the first sample finds the debt late, and versions past their retention.
    with (
        contextlib.closing(Dredge(root)) as dredge,
        Service(dredge, write_config(root / "dredge.yaml", config)) as service,
    ):
        service.wait_for("job_ended", table=ORDERS, action="compact", outcome="done")
        service.wait_for("job_ended", table=ORDERS, action="expire", outcome="awaiting_approval")
        service.wait_for("job_ended", table=str(odd), action="compact", outcome="awaiting_approval")
        service.wait_for("degraded")
        api = Client(service.url)
        service.wait_until(lambda: api.get("tables/{table}", table=odd)["breached"])
        yield SimpleNamespace(
            service=service, url=service.url, api=api, orders=orders, odd=odd, broken=broken
        )


def focus(browser):
    return browser.run("return document.activeElement.ariaLabel ?? document.activeElement.innerText")


def test_a_walk_from_the_fleet_to_a_table_approves_an_expiry_and_finds_its_result(browser, site):
    rows = site.orders.read()
    (waiting,) = site.api.get("approvals", action="expire")["plans"]
    plan = site.api.get("approvals/{id}", id=waiting["id"])
    doomed = [file["path"] for file in plan["files"]]
    on_disk = lambda: {path.as_uri().replace("%3Cb%3E", "<b>") for path in site.orders.folder.rglob("*")}  # noqa: E731
    assert doomed and set(doomed) <= on_disk()

    sign_in(browser, site.url)
    browser.click(f"{card('Objectives and error budgets')} a", "p1")
    browser.click("tbody a", ORDERS)
    browser.wait_for("h1", ORDERS)
    browser.click(f"{card('Why dredge did or did not act')} a", "Review")
    browser.click("tbody a", "expire")
    browser.wait_for(card("Referenced files"), site.orders.data_files()[0].name)
    sample = browser.texts(f"{card('Files to delete')} li")
    assert sample and set(sample) <= set(doomed)
    browser.click("main button", "Approve")
    assert "drops the versions" in browser.wait_for("dialog", f"will delete up to {len(doomed)} files")
    confirm(browser, "Approve 1 plan", "checked")

    browser.click(".top a", "Runs")
    assert "shop.<b>orders" in browser.wait_for("tbody tr", f"Deleted {len(doomed)} files")
    browser.click("tbody tr:has(.good) a", "expire")
    browser.wait_for(f"{card('Before and after')} tr", f"Expired versions\t{len(plan['versions'])}\t0")
    assert sorted(browser.texts(f"{card('Files')} .path")) == sorted(doomed)
    browser.click(f"{card('Details')} a", f"plan {plan['id'][:8]}")
    assert "checked" in browser.wait_for(card("Details"), "by the admin token")
    assert not set(doomed) & on_disk()
    assert_same_rows(site.orders.read(), rows)


def test_the_fleet_shows_what_needs_attention(browser, site):
    sign_in(browser, site.url)
    browser.wait_for(".tile.bad", "Degraded\n1")
    assert "target 90%" in browser.wait_for(f"{card('Objectives and error budgets')} tr", "1 table in breach")
    browser.wait_for(f"{card('Objectives and error budgets')} .budget", "left")
    assert "breached" in browser.wait_for(f"{card('Worst tables')} tbody tr:first-child", ODD_FOLDER_SHOWN)
    assert "corrupt" in browser.wait_for(card("Degraded tables"), str(site.broken))
    browser.wait_for(card("Budget use"), "of 1 GiB")
    browser.wait_for(card("Capacity"), "Backlog")


def test_tables_are_searched_filtered_and_sorted_and_the_address_remembers_how(browser, site):
    def shows(*names):
        browser.wait_until(lambda: browser.texts("tbody a") == list(names), names)

    odd, broken = f"{site.odd.parent}/{ODD_FOLDER_SHOWN}", str(site.broken)
    sign_in(browser, site.url, "#/tables")
    shows(odd, broken, ORDERS)
    browser.click("th button", "Files")
    shows(odd, ORDERS, broken)
    browser.click("th button", "Files")
    shows(broken, ORDERS, odd)
    browser.type("input[type=search]", "ONERROR")
    shows(broken, odd)
    browser.command("/refresh", {})
    shows(broken, odd)
    browser.type("select[aria-label=State]", "Degraded")
    shows(broken)
    browser.type("input[type=search]", " and more")
    browser.wait_for(".empty", "No table matches")


def test_a_table_shows_its_debt_partitions_sizes_and_checkpoints(browser, site):
    sign_in(browser, site.url, table_page(site.odd))
    browser.wait_for(f"{card('Debt over time')} canvas", "Debt is 10 files, and was 10 at most. 1 run marked")
    histogram = f"Chart.getChart(document.querySelector('{card('File sizes')} canvas'))"
    browser.wait_for(f"{card('File sizes')} canvas")
    assert sum(browser.run(f"return {histogram}.data.datasets[0].data")) == len([*site.odd.glob("day=*/*/*")])
    assert (
        len(browser.texts(".cells .level-5", "day=1/"))
        == len(browser.texts(".cells .level-0", "day=2/"))
        == 2
    )
    browser.type("select[aria-label='Colour by']", "Data files")
    browser.wait_for(".cells .level-2", "day=2/region=eu: 2 files")
    assert "waits for approval" in browser.wait_for(f"{card('Why dredge did or did not act')} tr", "compact")
    browser.wait_for("td", "Why: the objective is at risk; files of debt: 10")
    browser.click(".tabs a", "History")
    browser.wait_for(card("Time-travel window"), "to version 0 of")
    browser.wait_for(f"{card('Refs and checkpoints')} tr", "checkpoint\t3\treadable")
    browser.wait_for_count(f"{card('Versions')} tbody tr", 6)


def test_a_table_shows_its_refs_holders_and_the_origin_of_each_value(browser, site):
    sign_in(browser, site.url, table_page(ORDERS, "history"))
    browser.wait_for(f"{card('Refs and checkpoints')} tr", f"tag {MARKUP}")
    assert "KiB" in browser.wait_for(f"{card('Holders of old files')} tr", f"tag {MARKUP}")
    browser.click(".tabs a", "Profile")
    browser.wait_for("tr", "target-file-size\t64MiB\toverride line")
    browser.wait_for("tr", "min-snapshots\t1\ttier line")
    browser.wait_for("tr", "priority\t1\tbuilt in")


def test_names_paths_and_messages_stay_text_on_every_page(browser, site):
    site.api.post("pause", {"tier": "p2", "reason": MARKUP})
    (plan,) = site.api.get("approvals", table=str(site.odd))["plans"]
    sign_in(browser, site.url)
    browser.wait_for(".banners", MARKUP)
    site.api.post("resume", {"tier": "p2"})
    for page, text in [
        *((page, ODD_FOLDER_SHOWN) for page in ["#/", "#/tables", "#/runs", "#/approvals"]),
        (table_page(site.odd), f"owner {MARKUP}"),
        (table_page(site.broken), f"{site.broken}/_delta_log/"),
        (table_page(MARKUP), f"the service looks after no table {MARKUP}"),
        (f"#/runs/{plan['run_id']}", ODD_FOLDER_SHOWN),
        (f"#/approvals/{plan['id']}", f"{ODD_FOLDER_SHOWN}/day=1/"),
    ]:
        go(browser, page)
        browser.wait_for("main", text)
        assert not browser.run("return document.querySelector('body :is(script, b, img:not(.brand *))')")
    browser.click("h1 a")
    browser.wait_until(
        lambda: browser.run("return document.title") == f"{ODD_FOLDER_SHOWN} · Tables · dredge"
    )
    with pytest.raises(Exception, match="TrustedHTML"):
        browser.run("document.body.innerHTML = '<b>'")
    assert browser.errors()


def test_the_keyboard_alone_finds_a_table_and_keeps_its_place_through_refreshes(browser, site):
    sign_in(browser, site.url)
    browser.press("?")
    browser.wait_for("dialog", "Go to the approvals")
    browser.press(ESCAPE)
    browser.wait_for_count("dialog", 0)
    browser.press("/")
    browser.wait_until(lambda: focus(browser).startswith("Search"))
    browser.press("%2F[1]")
    browser.wait_for_count("tbody tr", 1)
    browser.press(TAB * 3 + "j" + ENTER)
    browser.wait_for(".cells button")
    browser.wait_until(lambda: browser.press(TAB) or focus(browser).startswith("day=1/region="))
    browser.press(RIGHT + DOWN)
    browser.wait_for(".readout", "day=2/region=eu")

    browser.press("ga")
    browser.wait_for("tbody tr", "compact")
    browser.wait_until(lambda: browser.press(TAB) or focus(browser) == "Approve")
    requests = """return performance.getEntriesByType("resource")
        .filter((each) => each.name.includes("v1/approvals")).length"""
    before = browser.run(requests)
    browser.wait_until(lambda: browser.run(requests) > before)
    browser.press(ENTER * 3)
    browser.wait_for("dialog", "Approve 1 plan?")
    browser.press(ESCAPE)
    browser.wait_until(lambda: focus(browser) == "Approve")
    assert {plan["status"] for plan in site.api.get("approvals")["plans"]} == {"pending"}


def test_the_theme_follows_the_system_until_it_is_chosen_and_charts_follow_it(browser, site):
    def is_dark():
        browser.wait_for(f"{card('Debt over time')} canvas")
        page, line = browser.run("""return [getComputedStyle(document.body).backgroundColor,
            Chart.getChart(document.querySelector('canvas')).data.datasets[0].borderColor
        ].map((colour) => Number(colour.match(/\\d+/g)[1]) < 128)""")
        return page if page != line else None  # The line must stand out from the page.

    sign_in(browser, site.url, table_page(site.odd))
    assert is_dark() is False
    browser.emulate("dark")
    browser.wait_until(is_dark)
    browser.click("button", "Switch to the light theme")
    assert is_dark() is False
    browser.command("/refresh", {})
    assert is_dark() is False


def test_no_page_is_wider_than_a_phone(browser, site):
    (plan,) = site.api.get("approvals", table=str(site.odd))["plans"]
    browser.emulate(width=375)
    sign_in(browser, site.url)
    tabs = [table_page(ORDERS, tab) for tab in ["", "history", "profile"]]
    for page in ["#/", "#/tables", "#/runs", "#/approvals", f"#/approvals/{plan['id']}", *tabs]:
        go(browser, page)
        assert browser.run("return document.documentElement.scrollWidth") <= 375, page


def test_a_wrong_token_is_sent_once_and_a_reader_can_change_nothing(browser, site):
    with Proxy(site.url) as proxy:
        browser.open(f"{proxy.url}/#/approvals")
        browser.type("input[type=password]", "wröng 東" + ENTER)
        browser.wait_for("[role=alert]", "does not know this token")
        sign_in(browser, proxy.url, "#/approvals", role="read")
        for page in ["#/", table_page(site.odd), "#/approvals"]:
            go(browser, page)
            changing = [
                text
                for text in browser.texts("main button:disabled")
                if text.startswith(("Pause", "Approve"))
            ]
            assert changing and not browser.texts("main button:enabled", "Pause") + browser.texts(
                "main button:enabled", "Approve"
            )
        browser.click("button", "Sign out")
        browser.command("/refresh", {})
        browser.wait_for("button", "Sign in")
        refused = [each for each in proxy.requests if each.status == 401 and "authorization" in each.headers]
        assert len(refused) == 1 and not any("0123456789" in each.target for each in proxy.requests)
        assert not {each.status for each in proxy.requests} & {403, 429, 503}


def test_behind_a_proxy_with_a_path_it_works_waits_when_told_and_tells_of_an_outage(browser, site):
    faults = []

    def strip_path(request):
        assert request.target.startswith("/tools/dredge/")
        request.target = request.target.removeprefix("/tools/dredge")
        request.headers["x-forwarded-for"] = "192.0.2.1"
        return next((reply for fault in faults if (reply := fault(request))), None) or request.forward()

    busy = [Reply(503, b'{"error": {"message": "busy"}}', {"retry-after": "1"})]
    faults.append(lambda request: request.method == "POST" and busy and busy.pop())
    with Proxy(site.url, strip_path) as proxy:
        sign_in(browser, f"{proxy.url}/tools/dredge", table_page(site.odd))
        browser.click("main button", "Pause")
        confirm(browser, "Pause")
        assert not busy and (site.odd / "_dredge/leases/pause.json").exists()
        browser.click("main button", "Resume")
        confirm(browser, "Resume")

        faults.append(lambda _: Reply(502, b"<h1>Bad gateway</h1>"))
        assert "a proxy may have failed" in browser.wait_for(".banners", "may be out of date")
        browser.wait_for("h1", ODD_FOLDER_SHOWN)
        faults.clear()
        browser.wait_for_count(".notice.bad", 0)


def test_a_page_of_another_origin_cannot_frame_it(browser, site):
    page = Reply(200, f"<iframe src='{site.url}/'></iframe>".encode(), {"content-type": "text/html"})
    with Proxy(None, lambda _: page) as other:
        browser.open(other.url)
        assert any("frame-ancestors" in error for error in browser.errors())


def test_a_link_on_another_site_opens_it_and_no_page_sends_a_change(browser, site):
    (plan,) = site.api.get("approvals", table=str(site.odd))["plans"]
    with Proxy(site.url) as proxy:
        link = f"<a href='{proxy.url}/#/approvals/{plan['id']}'>Review</a>"
        with Proxy(None, lambda _: Reply(200, link.encode(), {"content-type": "text/html"})) as other:
            browser.open(other.url)
            browser.click("a", "Review")
        browser.type("input[type=password]", SECRETS["admin"] + ENTER)
        browser.wait_for(".subtitle", f"Plan {plan['id'][:8]}")
        for page in ["#/approvals/approve?all=true&yes=true", "#/tables/..%2Fpause", table_page(site.odd)]:
            go(browser, page)
        assert proxy.requests[0].headers["sec-fetch-site"] == "same-site"
        assert {each.method for each in proxy.requests} == {"GET"}
