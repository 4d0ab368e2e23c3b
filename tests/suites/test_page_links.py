"""Every stage and call has a link of its own."""

import json

import pytest
from browser import address, expect, expect_place
from claude_log import crowded
from conftest import BAD_RUN, ROOT, SHARED

pytest_plugins = ["browser"]

# Drawing need not wait for the screen here.
HURRY = "requestAnimationFrame = (draw) => scheduler.postTask(draw)"
UNTIL = """
  const label = () => document.querySelector("footer [role=status]")?.textContent;
  const until = async (holds, what) => {
    for (const limit = Date.now() + 60_000; !holds(); await new Promise((done) => setTimeout(done))) {
      if (Date.now() > limit) throw new Error(`${what}: the page shows ${label()}`);
    }
  };
"""
# Takes each stage's link from its card, and each call's from the address that the keys leave.
COLLECT = (
    "async (stages) => {"
    + UNTIL
    + """
  const links = [];
  const press = (key, on = document.body) => on.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  await until(label, "start");
  press("Home");
  for (const { index, calls } of stages) {
    const name = `Stage ${index + 1} of `;
    if (index > 0) {
      const card = () => document.querySelector(`a[title="Go to stage ${index + 1}"]`);
      await until(card, name);
      card().click();
    }
    await until(() => label().startsWith(name) && /at=/.test(location.hash), name);
    links.push([location.hash, label()]);
    for (let call = 1; call <= calls; call++) {
      press(call === 1 ? "l" : "j");
      await until(() => label().includes(`call ${call} of`) && location.hash.includes(`call=${call}&`), name + call);
      links.push([location.hash, label()]);
    }
  }
  return links;
}"""
)
REOPEN = (
    "async (links) => {"
    + UNTIL
    + """
  for (const [link, expected] of links) {
    location.hash = link;
    await until(() => label() === expected, `${link} is not ${expected}`);
  }
}"""
)


def reopen_each(machine, page, url, run):
    stages = machine.ask("show", run)["stages"]
    if not stages:
        return []
    # Step Into takes a call that started a subagent to that subagent, so no key leads to the call alone.
    parents = {stage["parent"] for stage in stages}
    counts = [0 if it["index"] in parents or not it["calls"] else len(it["steps"]) for it in stages]
    page.goto(f"{url}&view=debugger")
    links = page.evaluate(COLLECT, [{"index": index, "calls": calls} for index, calls in enumerate(counts)])
    assert len({link for link, _ in links}) == len(stages) + sum(counts)
    page.reload()
    page.evaluate(REOPEN, links)
    return links


@pytest.mark.parametrize("how", ["served", "exported"])
def test_steps_that_share_a_seq_reopen_and_show_selects_them(machine, page, how):
    page.add_init_script(HURRY)
    trace = crowded(machine)
    for link, label in reopen_each(machine, page, address(machine, how, trace), trace):
        page.evaluate("(link) => { location.hash = link }", link)
        expect_place(page, label)
        flags = page.locator("footer .command").inner_text().split()[3:]
        assert machine.ask("show", trace, *flags)["cursor"]["label"] == label


@pytest.mark.parametrize(
    "folder",
    [ROOT / "tests/data", *(SHARED / name for name in ("samples", "captures", "public"))],
    ids=lambda it: it.name,
)
def test_every_stage_and_call_of_every_sample_reopens(machine, page, folder):
    if not folder.is_dir():
        pytest.skip("there are no reference traces")
    page.add_init_script(HURRY)
    machine.run("agentdbg", "load", folder, code=None)
    url, count = machine.serve()["url"], 0
    for run in json.loads(machine.run("agentdbg", "list", "--json")):
        page.goto("about:blank")
        count += len(reopen_each(machine, page, f"{url}#run={run['id']}", run["id"]))
    assert count > 5


def test_a_finding_opens_its_own_step(machine, page, visit):
    visit(crowded(machine), "")
    page.get_by_role("link", name="tests-failing").click()
    expect_place(page, "Verify, seq 6")


def test_links_that_name_only_a_seq_still_open(page, visit):
    base = visit(BAD_RUN, "seq=34")
    expect_place(page, "Verify, seq 33")
    page.goto(f"{base}&view=timeline&seq=34")
    expect(page.locator(".record")).to_contain_text("line 34")
    page.goto(f"{base}&view=calls&seq=33")
    expect(page.locator(".requests [aria-selected=true]")).to_contain_text("33")
    page.goto(f"{base}&seq=NaN")
    expect(page.get_by_role("alert")).to_contain_text("is no seq")
