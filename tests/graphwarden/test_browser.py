"""An analyst's work in Neo4j Browser, done in Chromium."""

import pytest
from playwright.sync_api import expect

from graphwarden.analysts import palette
from tests import graphs

LEAST_CAPTION_PIXELS = 8
CAPTION_PIXELS = """frame => [...frame.querySelectorAll('g.node text')]
    .map(text => parseFloat(text.getAttribute('font-size')) * text.getScreenCTM().a)"""
FINDINGS = """MATCH (e:Entity {dataset: $name}) WHERE e.entityId IN ['pc1', 'pc2']
    SET e:Flagged, e.threatScore = 0.9
    CREATE (:Incident {dataset: $name, incidentId: $name + e.entityId, entityId: e.entityId,
      status: 'new', scope: 'internal', score: 1, signals: ['scan'], title: 'scan',
      reasons: ['scanned']})-[:INVOLVES]->(e)"""


class Tab:
    def __init__(self, page, url, password=None):
        """Without a password, another tab has logged in already."""
        self.page = page
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(url)
        if password:
            page.get_by_test_id("password").fill(password)
            page.get_by_test_id("connect").click()
        page.get_by_text("Graphwarden: top threats").first.wait_for()

    def run(self, title):
        """Run what the editor holds, and return its frame."""
        expect(self.page.locator("#monaco-main-editor")).to_contain_text(title)
        self.page.get_by_test_id("editor-Run").first.click()
        frame = self.page.get_by_test_id("frame").first
        expect(frame).to_contain_text(title)
        return frame

    def saved(self, title):
        if not self.page.get_by_text(title, exact=True).is_visible():
            self.page.get_by_test_id("navigationFavorites").click()
            self.page.get_by_text(f"Graphwarden: {title.partition(' in ')[2]}").click()
        self.page.get_by_text(title, exact=True).click()
        return self.run(title)

    def go_to_step(self, heading):
        while not self.page.get_by_role("heading", name=heading, exact=True).is_visible():
            self.page.get_by_test_id("nextSlide").last.click()

    def from_guide(self, title):
        self.page.locator("pre.runnable", has_text=title).click()
        return self.run(title)


@pytest.fixture
def address_of(command, monkeypatch, address):
    monkeypatch.setattr("webbrowser.open", lambda url: None)
    if command("db", "status", "--json").json["uri"] != address.uri:
        pytest.skip("the tests' server is not the embedded one")
    return lambda name: command("db", "open", "--dataset", name, "--json").json["browserUrl"]


def captions(frame, colour):
    nodes = frame.locator(f"g.node:has(circle[fill='{colour}'])")
    nodes.first.wait_for()
    return {text.strip() for text in nodes.all_text_contents()}


def assert_readable(frame):
    frame.locator("g.node").first.wait_for()
    frame.page.wait_for_timeout(1500)  # the drawing settles, and is then zoomed to fit
    assert min(frame.evaluate(CAPTION_PIXELS)) >= LEAST_CAPTION_PIXELS


def test_the_whole_job(bank, gw, client, address, address_of, chromium, load, name):
    """One test, as logging in takes long."""
    url = address_of(bank)
    load("source,target\npc1,pc2\npc2,server\n")
    client.write(FINDINGS, name=name)
    other_url = address_of(name)  # as another analyst's `run` does

    tab = Tab(chromium, url, address.password)
    overview = tab.run(f"Overview in {bank}")
    leading = set(gw.report("top_threats", bank, limit=2).entityId) - {graphs.MARKUP}
    assert leading <= captions(overview, palette.FLAGGED)
    assert_readable(overview)
    ring = tab.saved(f"Ring graph in {bank}")
    assert captions(ring, palette.KNOWN_THREAT)
    assert float(ring.locator("g.relationship text").first.text_content().rstrip("…")) > 0
    assert_readable(ring)
    assert_readable(tab.saved(f"Next links in {bank}"))

    second = Tab(chromium.context.new_page(), other_url)
    check_decisions(second, gw, client, name)

    # The second tab may store its own queries at any moment, also while the first is loading.
    second.page.evaluate("setInterval(() => localStorage.setItem('neo4j.folders', '[]'), 5)")
    tab.page.reload()
    tab.page.get_by_text(f"Dataset {bank}.").wait_for()
    expect(tab.saved(f"Top threats in {bank}")).to_contain_text("usually")
    own = url.partition("/browser")[0]
    assert all(each.startswith((own, f"blob:{own}", "data:")) for each in chromium.requests)


def check_decisions(tab, gw, client, name):
    page = tab.page
    tab.go_to_step("Why?")
    page.get_by_label("entityId").fill('"pc1"')
    tab.go_to_step("What next?")
    expect(page.locator("pre.runnable", has_text="Forecast in")).to_contain_text('"pc1" AS id')
    tab.go_to_step("Decide")
    expect(tab.from_guide("Clear entity")).to_contain_text("Recorded pc1 as benign.")
    page.get_by_label("entityId").fill("pc2")
    expect(tab.from_guide("Confirm entity")).to_contain_text("Recorded pc2 as threat.")
    assert graphs.labels(client, name) == {"pc1": "benign", "pc2": "threat", "server": None}

    overview = tab.saved(f"Overview in {name}")
    assert captions(overview, palette.KNOWN_THREAT) == {"pc2"}
    assert overview.locator("g.node").count() == 2  # with its incident, which is still open
    tab.go_to_step("Close an incident")
    page.get_by_label("incidentId").fill(f"{name}pc2")
    expect(tab.from_guide("Close incident")).to_contain_text("of pc2 is closed.")
    assert gw.report("overview", name).empty
