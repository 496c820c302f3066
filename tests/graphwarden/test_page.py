"""The HTML report, as Chromium shows it on a desk, on a phone and on paper."""

import inspect
import json
import re

import pandas as pd
import pypdfium2
import pytest
from PIL import ImageColor

from cypher.errors import InputError
from gnn.options import TrainOptions
from graphwarden.analysts import palette
from graphwarden.analysts.page import write_page
from graphwarden.database import Database
from graphwarden.pipeline import writing
from tests import conftest, graphs

DESK, PHONE = {"width": 1280, "height": 900}, {"width": 390, "height": 800}
TROUBLED = "troubled <b>"
ODD_IDS = [graphs.MARKUP, "$x$", "long" * 60, "東京の口座", "حساب"]
THREATS = [*ODD_IDS, *(f"threat-{number:02}" for number in range(19))]

# Findings are written by hand where no training would reliably give the case.
FLAG = """UNWIND range(0, size($keys) - 1) AS i
    MATCH (e:Entity {dataset: $name, entityId: $keys[i]})
    SET e:Flagged, e.threatScore = 0.95 - i / 100.0, e.reasons = ['threat reason ' + i + '.']"""
RAISE_INCIDENTS = """UNWIND range(0, size($keys) - 1) AS i
    MATCH (e:Entity {dataset: $name, entityId: $keys[i]})
    CREATE (e)<-[:INVOLVES]-(:Incident {
      dataset: $name, incidentId: $name + i, entityId: $keys[i], scope: 'internal', score: 100 - i,
      status: CASE WHEN i < 20 THEN 'new' ELSE 'closed' END,
      reasons: ['incident reason ' + i + '.'],
      start: datetime('2026-03-01') + duration({hours: i}), end: datetime('2026-03-02')})"""
CHAIN = """MATCH (a:Incident {incidentId: $name + 5}), (b:Incident {incidentId: $name + 6})
    CREATE (a)-[:LED_TO]->(b)"""
STORE_RUN = """CREATE (r:Run {dataset: $name, status: 'published', startedAt: datetime()})
    SET r += $run"""
FORECAST = """MATCH (source:Entity {dataset: $name, entityId: '$x$'})
    UNWIND [['threat-10', 0.4], ['threat-11', 3.58e-07]] AS row
    MATCH (target:Entity {dataset: $name, entityId: row[0]})
    CREATE (source)-[:PREDICTED_LINK {
      runId: $name + 'links', score: row[1], urgency: row[1], reasons: ['a shared partner']
    }]->(target)"""
# As the first release stored it: without intervals, or a verdict on the baselines.
POOR_OLD_MODEL = {
    "headline": "auprc",
    "auprc": 0.12,
    "split": "random",
    "examples": {"test": 100},
    "threshold": 0.4,
    "classes": {
        "benign": {"recall": 0.9, "support": 80},
        "threat": {"recall": 0.25, "support": 20},
    },
    "baselines": {"random forest": {"auprc": 0.6}},
    "curves": {"GraphSAGE": {"loss": [0.9, 0.5], "validation": [-12345.6, -0.0004]}},
}
LINK_MODEL = {"headline": "recallAt10", "split": "time", "examples": {"newLinks": 9, "sources": 2}}
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll('svg text, summary, td')]
    .filter(element => element.checkVisibility())
    .map(element => parseFloat(getComputedStyle(element).fontSize)
                    * (element.ownerSVGElement?.getScreenCTM().a ?? 1)))"""
CLIPPED_TEXTS = """() => [...document.querySelectorAll('svg text')].filter(text => {
    const own = text.getBoundingClientRect(), frame = text.ownerSVGElement.getBoundingClientRect();
    return own.left < frame.left - 1 || own.right > frame.right + 1;
}).map(text => text.textContent)"""

# One browser for the whole file.
chromium = pytest.fixture(inspect.unwrap(conftest.chromium), scope="module")


@pytest.fixture(scope="module")
def database(client):
    database = Database(client.address)
    yield database
    database.close()


@pytest.fixture(scope="module")
def write(database, tmp_path_factory):
    def written(dataset, **options):
        path = tmp_path_factory.mktemp("page") / "page.html"
        write_page(database, dataset, path, **options)
        return path

    return written


@pytest.fixture
def show(chromium):
    def shown(path, screen=DESK):
        chromium.requests.clear()
        chromium.set_viewport_size(screen)
        chromium.goto(path.as_uri())
        return chromium

    return shown


@pytest.fixture(scope="module")
def bank_page(bank, write):
    return write(bank, limit=3)


@pytest.fixture(scope="module")
def troubled_page(gw, client, write):
    """24 threats with odd ids, 20 incidents to do, and every reason to distrust the models."""
    name = TROUBLED
    times = pd.date_range("2026-03-01", "2026-03-02", periods=len(THREATS))
    events = pd.DataFrame({"source": THREATS, "target": THREATS[1:] + THREATS[:1], "time": times})
    gw.load(events, dataset=name)
    for statement in (FLAG, RAISE_INCIDENTS, CHAIN, FORECAST):
        client.write(statement, name=name, keys=THREATS)
    store_run(client, name, "nodes", POOR_OLD_MODEL, scoredRevision=0, drift=3.0, driftIn="amount")
    unjudged = {"headline": "rocAuc", "rocAuc": None, "baselines": {}, "curves": {}}
    store_run(client, name, "anomalies", unjudged, overBudget=[1, 2, 3])
    store_run(client, name, "links", LINK_MODEL, horizonStart=1772409600, horizonEnd=1772496000)
    store_run(client, name, "events", {}, status="held", heldBecause="It is no better than chance.")
    return write(name)


def store_run(client, name, task, metrics, **more):
    run = {"runId": name + task, "task": task, "metrics": json.dumps(metrics), "charts": "{}"}
    client.write(STORE_RUN, name=name, run=run | more)


def text(page, selector):
    return " ".join(page.locator(selector).inner_text().split())


def test_the_page_is_one_file_that_opens_with_a_summary(bank, bank_page, show, gw):
    page = show(bank_page)
    assert (page.title(), page.errors, len(page.requests)) == (f"Graphwarden: {bank}", [], 1)
    assert "default-src 'none'" in page.locator("meta[http-equiv]").get_attribute("content")
    assert page.locator("h2").first.text_content() == "Summary"
    summary, threats = text(page, "#summary"), gw.report("top_threats", bank, limit=1000)
    assert "300 entities and 6,000 events" in summary
    assert "from 2026-01-01 00:00:00 to 2026-02-11 15:50:00 UTC" in summary
    assert f"{len(threats)} flagged entities. Awaiting a verdict" in summary
    assert threats.entityId[0] in summary


def test_tables_have_plain_headings_obey_the_limit_and_give_the_total(bank, bank_page, show, gw):
    page = show(bank_page)
    for report in ("top_threats", "top_events", "flagged_events", "rings"):
        total = len(gw.report(report, bank, limit=10_000))
        assert text(page, f"#{report} .caption").startswith(f"{min(3, total)} of {total:,} ")
        assert page.locator(f"#{report} tbody").count() == min(3, total)
    headings = page.locator(".findings th").all_text_contents()
    assert "Threat score" in headings and not re.search("[a-z][A-Z]", " ".join(headings))


def test_each_model_names_its_measure_threshold_and_counts(bank, bank_page, show, gw):
    page, runs = show(bank_page), gw.runs(bank).set_index("task")
    for task, run in runs.iterrows():
        section = text(page, f"#model-{task}-1")
        low, high = run.heldOutInterval
        assert f": {run.heldOut:.3f} (90% interval {low:.3f} to {high:.3f})" in section
        assert all(part in section for part in ("Measure", "Tested on", "Threshold", "Baselines"))
        if abs(gap := run.bestBaseline - run.heldOut) > 0.001:
            assert ("A baseline wins: " in text(page, f"#model-{task}-1 dl")) == (gap > 0)
    (_, false_alarms), (missed, caught) = runs.metrics["events"]["confusion"]["counts"]
    counts = f"caught {caught} of {caught + missed} threats, with {false_alarms} false alarm"
    assert counts in text(page, "#model-events-1")
    captions = " ".join(page.locator("#model-events-1 figcaption").all_text_contents())
    for chart in ("baselines", "Precision-recall", "ROC", "Confusion", "Learning", "Calibration"):
        assert chart in captions
    assert page.get_by_role("img", name="Embedding map").count() == 2


def test_the_keyboard_reaches_an_entity_and_opens_and_closes_its_reasons(bank_page, show):
    page = show(bank_page)
    story = page.locator(".story").first
    assert "usually" in story.inner_text()  # the leading threat's reasons are open at first
    page.locator("nav a").last.focus()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    chosen = story.locator("details").nth(1)
    assert story.locator(".profile:visible").all_inner_texts() == [
        chosen.locator(".profile").inner_text()
    ]
    page.keyboard.press("Enter")
    assert story.locator(".profile:visible").count() == 0
    assert page.locator(f".story path[style*='{palette.FORECAST}']").count()
    assert page.locator(f".story [style*='fill: {palette.KNOWN_THREAT}']").count()


def test_on_a_phone_all_is_legible_and_reasons_never_cover_a_drawing(
    bank_page, troubled_page, show
):
    for path in (bank_page, troubled_page):
        page = show(path, PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert page.evaluate(SMALLEST_TEXT) >= 11
        assert page.evaluate(CLIPPED_TEXTS) == []
        story = page.locator(".story").nth(1)
        for label in story.locator(".partner summary").all()[:2]:
            label.click()  # which fails if anything lies over it
            drawing = story.locator("svg").bounding_box()
            reasons = story.locator("[open] .profile").bounding_box()
            assert reasons["y"] >= drawing["y"] + drawing["height"]
        label.click()
        assert story.locator(".profile:visible").count() == 0


def test_paper_keeps_every_finding_and_the_timelines_bars(troubled_page, show):
    sheets = list(pypdfium2.PdfDocument(show(troubled_page).pdf(format="A4")))
    texts = [" ".join(sheet.get_textpage().get_text_range().split()) for sheet in sheets]
    printed = " ".join(texts)
    assert "24 of 24 flagged entities" in printed and "20 of 20 incidents" in printed
    assert len(set(re.findall(r"threat reason \d+\.", printed))) == 24
    assert len(set(re.findall(r"incident reason \d+\.", printed))) == 20
    (timeline,) = (own for own, words in zip(sheets, texts, strict=True) if "timeline" in words)
    pixels = timeline.render(rev_byteorder=True).to_numpy()[..., :3]
    has_bar = (pixels == ImageColor.getrgb(palette.INCIDENT)).all(2).any(1)  # by row
    assert (has_bar[1:] & ~has_bar[:-1]).sum() == 20


def test_users_text_stays_text(troubled_page, show):
    page = show(troubled_page)
    assert page.title() == "Graphwarden: troubled <b>" and page.locator("img").count() == 0
    assert page.locator("#top_threats td.name").all_text_contents() == THREATS
    assert set(ODD_IDS) <= set(page.locator(".profile bdi").all_text_contents())
    assert {"$x$", "東京の口座"} <= set(page.locator("#timeline .wide text").all_text_contents())


def test_the_page_says_what_speaks_against_its_findings(troubled_page, show):
    page = show(troubled_page)
    cautions, skipped = text(page, "#cautions"), text(page, "#skipped")
    assert "The data has changed since these were computed: threat scores for entities" in cautions
    assert "The column amount has drifted" in cautions
    assert "no better than chance: 0.120 against 0.200" in cautions
    assert "events. The newest model was held back. It is no better than chance." in skipped
    assert "The budget left out 3 more incidents" in skipped
    model = text(page, "#model-nodes-1")
    assert "A baseline wins: random forest, with 0.600 against Graphwarden's 0.120" in model
    assert "40% or more" in model and "caught 5 of 20 threats, with 8 false alarms" in model
    assert "interval" not in model and page.locator("meter").count() == 0
    assert re.search("\N{MINUS SIGN}10000", model) and page.evaluate(CLIPPED_TEXTS) == []
    assert "its accuracy is unknown" in text(page, "#model-anomalies-1")


def test_without_a_model_nothing_is_called_a_threat_and_skips_are_explained(
    load, name, write, show, gw, database
):
    load("source,target,time,amount\n" + "".join(f"a,b{n % 7},{n},10\n" for n in range(1, 121)))
    page = show(write(name))
    assert page.locator("h2").all_text_contents() == ["Summary"]
    assert "from step 1 to step 120" in text(page, "#summary")
    assert "cannot say if there are any" in text(page, "#attention")
    assert text(page, "#skipped").count("Has not been trained") == 4

    with writing(database, name) as pipeline:
        results = pipeline.train(["events", "anomalies"], TrainOptions(device="cpu", until="5"))
    skipped = text(show(write(name)), "#skipped")
    assert all(result["reason"].replace("`", "") in skipped for result in results)

    gw.train("anomalies", name, device="cpu")
    skipped = text(show(write(name)), "#skipped")
    assert "No event is labelled" in skipped and "Too few events" not in skipped


def test_a_forecast_that_knows_no_attack_names_no_targets(troubled_page, show):
    page = show(troubled_page)
    assert "next target" not in text(page, "main") and "e-07" not in text(page, "main")
    assert text(page, "#next_targets").startswith("Likely new contacts 1 of 1 entity.")
    assert "between 2026-03-02 00:00:00 and 2026-03-03" in text(page, "#next_targets")
    assert "Forecast link from $x$ to threat-10, chance 40%" in text(page, "#drawings")


@pytest.mark.slow
def test_transactions_as_nodes_are_counted_once_under_a_prefix(name, client, gw, write, show):
    client.write(
        """CREATE (a:PagePayer {id: 'a'}), (b:PagePayer {id: 'b'})
        WITH * UNWIND range(1, 9) AS day
        CREATE (payment:PagePayment {id: day, at: date('2026-05-0' + day)})
        CREATE (a)-[:PAGE_MADE]->(payment)-[:PAGE_TO]->(b)"""
    )
    try:
        kinds, types = ["PagePayer:id", "PagePayment:id"], ["PAGE_MADE", "PAGE_TO"]
        gw.attach(name, node=kinds, relationship=types, time="at", prefix="gw_")
        client.write(
            """MATCH (e:PagePayment {id: 4})
            SET e:gw_Flagged, e.gw_threatScore = 0.8, e.gw_reasons = ['a large amount']"""
        )
        page = show(write(name))
    finally:
        gw.drop(name)
        client.write("MATCH (n:PagePayer|PagePayment) DETACH DELETE n")
    assert "2 entities and 9 transactions. It runs from 2026-05-01" in text(page, "#summary")
    assert text(page, "#attention").count("Awaiting a verdict") == 1
    assert "2026-05-04 a b 80%" in text(page, "#top_events")
    assert sorted(page.locator(".story").first.locator("summary").all_inner_texts()) == [*"4ab"]


def test_a_large_dataset_gets_bounds_that_say_so(troubled_page, write, show, monkeypatch):
    monkeypatch.setattr("graphwarden.analysts.page.coverage.MOST_TIMES_READ", 2)
    monkeypatch.setattr("graphwarden.analysts.page.findings.MOST_COUNTED", 2)
    page = show(write(TROUBLED, limit=1))
    assert "It runs at least from 2026-03" in text(page, "#summary")
    assert text(page, "#top_threats .caption").startswith("1 of at least 2 flagged entities")
    with pytest.raises(InputError, match="--limit 0"):
        write(TROUBLED, limit=0)
