"""Fixtures and steps for the tests of the page. With SCREENSHOTS set to a folder, they leave pictures there."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)
WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def chromium(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(chromium):
    """Every test also holds the page to an empty console, and to fetching from nowhere else."""
    opened, complaints = chromium.new_page(viewport=WIDE), []
    opened.on("console", lambda it: it.text.startswith("Failed to load resource") or complaints.append(it.text))
    opened.on("pageerror", lambda error: complaints.append(error))
    own = ("http://127.0.0.1", "file:", "blob:")
    opened.on("request", lambda request: request.url.startswith(own) or complaints.append(request.url))
    yield opened
    opened.close()
    assert complaints == []


def address(machine, how, trace, *flags):
    """Where the page of a trace is, up to the parameters that a link adds."""
    if how == "served":
        return machine.serve(trace)["url"]
    machine.run("agentdbg", "export", trace, "-o", "run.html", *flags)
    return (machine.home / "run.html").as_uri() + "#"


@pytest.fixture(params=["served", "exported"])
def visit(request, machine, page):
    def open_run(trace, link="view=debugger"):
        base = address(machine, request.param, trace)
        page.goto(f"{base}&{link}")
        return base

    return open_run


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def expect_place(page, text):
    expect(page.locator("footer [role=status]")).to_contain_text(text)


def rows(page, label):
    return page.get_by_role("grid", name=label).locator(".rows .row")


def settle(page):
    expect(page.locator("main > :not(.troubles)").first).to_be_visible()
    expect(page.locator(".loading, [aria-busy=true]")).to_have_count(0)


def photograph(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")
