"""Every view on a phone, under axe in both themes, and the main flow in Firefox."""

import os
import shutil
from pathlib import Path

import pytest
from browser import PHONE, WIDE, address, expect, expect_place, open_tab, photograph, press, rows, settle
from claude_log import crowded
from conftest import BAD_RUN, GOOD_RUN

pytest_plugins = ["browser"]
AXE = Path(os.environ.get("CI_TOOLS", ".")) / "node_modules/axe-core/axe.min.js"
SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .filter(({ impact }) => ["serious", "critical"].includes(impact))
  .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)"""
OUT_OF_REACH = """() => [...document.querySelectorAll("button, input, select, [role=columnheader], .panel")]
  .filter((it) => it.getBoundingClientRect().right > innerWidth).map((it) => it.outerHTML)"""


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("screen", [WIDE, PHONE], ids=["wide", "phone"])
def test_every_view_fits_and_axe_finds_nothing_serious(machine, page, theme, screen):
    machine.ask("load", BAD_RUN, GOOD_RUN, crowded(machine))
    bad, good, busy = (machine.ask("show", it)["run"]["id"] for it in (BAD_RUN, GOOD_RUN, machine.home / "s.jsonl"))
    inspector = f"run={bad}&seq=44&pane=inspector"
    views = {"runs": "", "hits": "q=test", "overview": "view=overview", "compare": f"view=compare&a={good}&b={bad}"}
    views |= {"unknown": "run=ffff", "summary": f"run={bad}", "notebook": f"run={busy}&at=2.1&call=2"}
    views |= {"tree": f"run={bad}&seq=33&pane=tree", "found": f"run={bad}&view=debugger&find=test&hit=3&pane=tree"}
    views |= {tab: f"{inspector}&tab={tab}" for tab in ("changes", "files", "terminal", "plan", "raw", "state")}
    views |= {"file": f"{inspector}&file=src/store.js", "timeline": f"run={bad}&view=timeline&seq=33"}
    views |= {"calls": f"run={bad}&view=calls&number=5"}
    url, faults = machine.serve()["url"], {}
    page.set_viewport_size(screen)
    page.emulate_media(color_scheme=theme)
    page.add_init_script(path=AXE)
    for name, link in views.items():
        page.goto("about:blank")
        page.goto(f"{url}#{link}")
        settle(page)
        photograph(page, f"{name}-{screen['width']}-{theme}")
        faults[name] = page.evaluate(SERIOUS) + page.evaluate(OUT_OF_REACH)
    assert {name: found for name, found in faults.items() if found} == {}


def test_on_a_phone_hidden_panes_follow_the_cursor(page, visit):
    page.set_viewport_size(PHONE | {"height": 500})
    visit(BAD_RUN, "seq=1&pane=inspector")
    expect_place(page, "Stage 1 ")
    page.keyboard.press("End")
    for pane, current in (("Tree", ".row[aria-selected=true]"), ("Notebook", ".card[aria-current=true]")):
        open_tab(page, pane)
        expect(page.locator(current)).to_contain_text("Response")
        expect(page.locator(current)).to_be_in_viewport()
    assert page.get_by_label("Search this run").bounding_box()["width"] > 300


@pytest.mark.parametrize("how", ["served", "exported"])
def test_the_main_flow_in_firefox(machine, playwright, how):
    # This channel drives an unpatched Firefox, over WebDriver BiDi.
    firefox = playwright.firefox.launch(channel="moz-firefox", executable_path=shutil.which("firefox-esr"))
    page, errors = firefox.new_page(viewport=WIDE), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address(machine, how, BAD_RUN))
    page.get_by_role("link", name="false-claim").click()
    expect_place(page, "Response, seq 51")
    for _ in range(3):
        press(page, "Previous Stop")
    page.locator(".card[aria-current=true]").get_by_role("link", name="store.js").click()
    expect(page.locator(".blame .fresh")).to_contain_text("list.length + 1")
    photograph(page, "firefox")
    page.reload()
    expect_place(page, "Change, seq 44")
    page.get_by_label("Search this run").fill("stubborn")
    page.keyboard.press("Enter")
    expect_place(page, "Change, seq 47")
    open_tab(page, "Timeline")
    expect(page.locator(".record")).to_contain_text("line 47")
    open_tab(page, "Model calls")
    rows(page, "Model calls").first.locator(".short").first.click()
    expect(page.locator(".request h2")).to_have_text("Call 1")
    firefox.close()
    assert errors == []
