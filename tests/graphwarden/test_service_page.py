"""The service's page works without the internet, keeps the dataset private, and harms nothing."""

import pandas as pd
from playwright.sync_api import expect

from tests import graphs
from tests.service import serving

TOKEN = "a token of some length"


def example(call, path, **headers):
    operation = call("/openapi.json", **headers).json()["paths"][path]["post"]
    return operation["requestBody"]["content"]["application/json"]["example"]


def execute(page, path):
    """Try the route's example as a visitor would, and return the service's answer."""
    route = page.locator(".opblock-post", has=page.locator(f"[data-path='{path}']"))
    route.locator(".opblock-summary-control").click()
    route.get_by_role("button", name="Try it out").click()
    with page.expect_response(f"**{path}") as answered:
        route.get_by_role("button", name="Execute").click()
    expect(route.locator(".live-responses-table")).to_contain_text("stored")
    return answered.value.json()


def test_the_examples_run_with_the_token_and_store_nothing(bank, address, client, chromium):
    before = graphs.everything(client, bank)
    with serving(address, bank, TOKEN) as call:
        origin = "http://{}:{}/".format(*call.address)
        chromium.goto(f"{origin}docs")
        chromium.get_by_role("button", name="Authorize").click()
        chromium.locator(".modal-ux input").fill(TOKEN)
        with chromium.expect_response("**/openapi.json"):
            chromium.get_by_role("button", name="Apply credentials").click()
        chromium.locator(".modal-ux .btn-done").click()

        scored = execute(chromium, "/events")
        assert scored["stored"] is False
        assert 0 <= scored["threatScore"] <= 1
        assert scored["source"]["threatScore"] is not None
        assert "amount" in chromium.locator("textarea").input_value()
        looked_up = execute(chromium, "/labels")
        assert looked_up == {"dataset": bank, "found": 1, "recorded": 0, "stored": False}
        assert not call.engine.snapshot.live.growing.arrivals
    assert graphs.everything(client, bank) == before
    assert [url for url in chromium.requests if not url.startswith(origin)] == []
    assert chromium.errors == []


def test_without_the_token_nothing_tells_of_the_dataset(gw, address, client, name):
    row = {"source": "private-a", "target": "private-b", "time": 7, "private_column": "private-c"}
    gw.load(pd.DataFrame([row]), dataset=name)
    with serving(address, name, TOKEN) as call:
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            shown = call("/docs", **headers).text + call("/openapi.json", **headers).text
            assert '"scheme":"bearer"' in shown
            assert "private" not in shown
            assert name not in shown
        assert call(body=example(call, "/events")).status_code == 401
        assert call("/docs/viewer/..%2F..%2Fmetrics").status_code == 404

        token = {"Authorization": f"Bearer {TOKEN}"}
        assert example(call, "/events", **token) == row | {"dryRun": True}
        answers = call(body=[row, row | {"dryRun": True}], **token).json()
        assert [answer["stored"] for answer in answers] == [False, False]
        assert call("/labels", example(call, "/labels"), **token).status_code == 422
    assert len(graphs.events(client, name)) == 1
