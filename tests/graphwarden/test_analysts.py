"""Browser, Bloom, the HTML page and verdicts."""

import json
import re
from zipfile import ZipFile

import pytest

from graphwarden.analysts import palette
from tests import graphs

# The keys of perspectives that Bloom 1.4 and 1.9 exported.
EXPORTED = {
    "perspective": "name id categories relationshipTypes palette createdAt lastEditedAt templates "
    "hiddenRelationshipTypes hiddenCategories hideUncategorisedData parentPerspectiveId version",
    "category": "id name color size icon labels properties caption",
    "property": "name exclude isCaption dataType",
    "template": "name id createdAt text cypher params hasCypherErrors",
    "parameter": "name dataType collapsed suggestionLabel suggestionProp suggestionBoolean cypher",
}


def test_browser_opens_styled_on_the_top_threats_and_calls_nobody(
    bank, command, chromium, monkeypatch, address
):
    monkeypatch.setattr("webbrowser.open", lambda url: None)
    if command("db", "status", "--json").json["uri"] != address.uri:
        pytest.skip("the tests' server is not the embedded one")
    login = command("db", "open", "--dataset", bank, "--json").json
    page = chromium
    page.goto(login["browserUrl"])
    page.get_by_test_id("password").fill(address.password)
    page.get_by_test_id("connect").click()
    page.get_by_text("Graphwarden: top threats").wait_for()
    page.get_by_test_id("editor-Run").first.click()
    flagged = page.locator(f"g.node:has(circle[fill='{palette.FLAGGED}'])")
    flagged.first.wait_for()
    top = command("report", "top_threats", "--dataset", bank, "--limit", 6, "--json").json
    captions = {text.strip() for text in flagged.all_text_contents()}
    assert {own["entityId"] for own in top} - {graphs.MARKUP} <= captions
    assert page.locator(f"g.relationship path[fill='{palette.FORECAST}']").count()
    assert page.locator("g.node circle[fill='#4c8eda']").count()
    page.get_by_test_id("navigationFavorites").click()
    page.get_by_text("Graphwarden", exact=True).click()
    page.get_by_text("Next targets", exact=True).wait_for()
    own = login["browserUrl"].partition("/browser")[0]
    assert all(url.startswith((own, f"blob:{own}", "data:")) for url in page.requests)


def test_the_page_works_offline_and_names_stay_text(bank, cli, chromium, tmp_path):
    assert cli("report", "--html", tmp_path / "page.html", "--dataset", bank).code == 0
    page = chromium
    page.goto((tmp_path / "page.html").as_uri())
    assert page.locator("h2").first.text_content() == "Top undecided threats"
    assert graphs.MARKUP in page.locator("td.entityId").all_text_contents()
    captions = " ".join(page.locator("figcaption").all_text_contents())
    for chart in (
        "Precision-recall",
        "ROC",
        "Confusion",
        "Learning",
        "Calibration",
        "baselines",
        "Embedding",
    ):
        assert chart in captions
    page.locator(f"#graph circle[fill='{palette.FLAGGED}']").first.dispatch_event("pointerdown")
    assert page.locator("td", has_text=re.compile(r"^0\.\d{3} to [01]\.\d{3}$")).count() > 8
    assert "usually" in page.locator("#details").text_content()
    assert page.locator("#graph line[stroke-dasharray='5']").count()
    assert (page.title(), page.errors, len(page.requests)) == (f"Graphwarden: {bank}", [], 1)
    assert "NaN" not in page.locator("#graph").inner_html()


def test_the_export_has_blooms_shape_and_every_phrase_runs(bank, cli, client, tmp_path):
    assert cli("export", tmp_path, "--dataset", bank).code == 0
    assert "not an empty folder" in cli("export", tmp_path, "--dataset", bank).refusal
    perspective = json.loads((tmp_path / "bloom-perspective.json").read_text())
    account, template = perspective["categories"][2], perspective["templates"][1]
    parts = (perspective, account, account["properties"][0], template, template["params"][0])
    for keys, part in zip(EXPORTED.values(), parts, strict=True):
        assert set(part) - {"styleRules"} == set(keys.split())
    assert account["styleRules"][0]["basedOn"] == "number_threatScore"
    for template in perspective["templates"]:
        rows = client.read(
            template["cypher"], **({"entityId": "e0001"} if template["params"] else {})
        )
        assert rows or template["text"] == "open incidents", template["text"]
    assert "node.Flagged {" in (tmp_path / "style.grass").read_text()
    with ZipFile(tmp_path / "saved-queries.zip") as archive:
        assert client.read(archive.read("top_threats.cypher").decode())


def test_verdicts_are_recorded_survive_loads_and_reach_training(load, cli, client, name, file, gw):
    load("source,target\na,b\nb,-1\n", nodes="id,label\na,fraud\n")
    client.write("MATCH (e:Entity {dataset: $d, entityId: 'b'}) SET e:Flagged", d=name)
    assert cli("label", "a", "False positive", "--dataset", name, "--by", "desk 1").code == 0
    table = file(
        "\ufeffEntityId;score;Verdict;note\r\nb;1;Fraud;rang them\r\n'-1;1;mule;\r\na;1;;\r\n"
    )
    assert cli("label", table, "--dataset", name, "--json").json["verdicts"] == {
        "fraud": 1,
        "mule": 1,
    }
    load(None, nodes="id,label\na,fraud\nb,benign\n")
    assert graphs.labels(client, name) == {"a": "benign", "b": "fraud", "-1": "mule"}
    assert "Flagged" not in graphs.entities(client, name)["b"]["labels"]
    assert gw.to_pyg(name).y.tolist() == [1, 0, 1]
    records = gw.query(
        "MATCH (v:Verdict {dataset: $d})-[:JUDGES]->() RETURN v.by, v.previous, v.at ORDER BY v.at",
        d=name,
    )
    assert records.iloc[0].tolist()[:2] == ["desk 1", "fraud"]

    before = graphs.everything(client, name)
    for arguments, message in [
        (["a", "bengin"], "unclear"),
        (["a", "not sure"], "unclear"),
        (["a"], "give its verdict"),
        ([file("id,verdict\na,fraud\nz,fraud\n", "1.csv")], "data row 2"),
        ([file("id,verdict\na,fraud\na,benign\n", "2.csv")], "another verdict"),
        ([file("who,what\na,fraud\n", "3.csv")], "entityId and verdict"),
    ]:
        assert message in cli("label", *arguments, "--dataset", name).refusal
    assert graphs.everything(client, name) == before
    gw.drop(name)
    assert graphs.everything(client, name) == {}
