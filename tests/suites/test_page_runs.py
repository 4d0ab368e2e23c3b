"""The views across runs: the list, search, comparison and overview."""

import re

import pytest
from browser import expect, expect_place, open_tab
from conftest import BAD_RUN, GOOD_RUN, ROOT

pytest_plugins = ["browser"]


@pytest.fixture
def url(machine):
    machine.ask("load", BAD_RUN, GOOD_RUN, ROOT / "tests/data/pi")
    return machine.serve()["url"]


def test_the_list_keeps_up_and_back_keeps_its_filters(machine, page, url):
    page.goto(url)
    runs = page.locator("tbody tr")
    expect(runs).to_have_count(3)
    machine.ask("load", ROOT / "tests/data/codex")
    expect(runs).to_have_count(4)
    page.get_by_label("Finding").select_option("loop")
    expect(runs).to_have_count(1)
    codes = machine.ask("list", "--finding", "loop")[0]["findings"]
    expect(runs).to_contain_text(f"+{len(codes) - 3} more")
    runs.get_by_role("link").click()
    expect(page.locator(".tiles")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Finding")).to_have_value("loop")
    expect(runs).to_have_count(1)


def test_the_keys_walk_the_list(page, url):
    page.goto(url)
    links = page.locator("tbody a")
    links.first.press("ArrowDown")
    expect(links.nth(1)).to_be_focused()


def test_a_hit_names_its_run_and_opens_marked(machine, page, url):
    page.goto(url)
    search = page.get_by_label("Search in all runs")
    search.fill("stubborn")
    run = machine.ask("list", "--finding", "loop")[0]
    expect(page.locator(".found")).to_contain_text(run["title"])
    expect(page.locator(".found")).to_contain_text(re.compile(f"claude-code · .*{run['updatedAt'][:4]}"))
    page.get_by_role("link", name="stubborn").first.click()
    expect_place(page, "Change, seq 47")
    expect(page.locator(".notebook mark").first).to_be_in_viewport()
    page.go_back()
    expect(search).to_have_value("stubborn")
    search.fill("")
    expect(page.locator(".found")).to_have_count(0)
    expect(page.locator("tbody tr")).to_have_count(3)


def test_two_runs_stand_side_by_side_from_where_they_part(machine, page, url):
    parting = machine.ask("compare", GOOD_RUN, BAD_RUN)
    page.goto(f"{url}#a={parting['a']['run']}")
    page.locator("tr", has_text="false-claim").get_by_role("checkbox").check()
    page.get_by_role("link", name="Compare the two").click()
    halves = page.get_by_role("region", name="First divergence").get_by_role("link")
    expect(halves).to_contain_text([parting["firstDivergence"][side]["title"] for side in "ab"])
    halves.last.click()
    expect_place(page, f"seq {parting['firstDivergence']['b']['seq']}")


def test_the_overview_has_the_cost_by_day_and_the_patterns(machine, page, url):
    page.goto(url)
    open_tab(page, "Overview")
    stats, [pattern, *_] = machine.ask("stats", "--by", "day"), machine.ask("patterns")
    expect(page.locator(".day")).to_have_count(len(stats["groups"]))
    expect(page.locator(".tile", has_text="Cost")).to_contain_text(f"${stats['knownCost']:.2f}")
    expect(page.locator(".pattern").first).to_contain_text(pattern["title"])
    page.locator(".pattern a").first.click()
    expect_place(page, f"seq {pattern['examples'][0]['seq']}")


def test_an_unknown_run_leads_back_to_the_list(page, url):
    page.goto(f"{url}#run=ffff0000")
    expect(page.get_by_role("heading")).to_have_text("This run cannot be opened")
    page.get_by_role("link", name="See all runs").click()
    expect(page.locator("tbody tr")).to_have_count(3)
