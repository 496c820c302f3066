"""The Python interface, and the notebook."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import graphwarden
from tests import graphs
from tests.conftest import ROOT


def test_dataframes_go_in_and_come_out(gw, name):
    events = pd.DataFrame({"payer": [1, 2], "payee": ["007", 1], "amount": [2.5, None], "fee": 1})
    events["time"] = pd.to_datetime(["2026-01-01 12:00", "2026-01-02 12:00"]).tz_localize(
        "Asia/Tokyo"
    )
    accounts = pd.DataFrame({"label": [True, False]}, pd.Index([1, 2], name="id"))
    options = {"dataset": name, "source": "payer", "target": "payee", "ignore": "fee"}
    assert [gw.load(events, nodes=accounts, **options)["events"] for _ in "12"] == [2, 0]
    assert gw.entities(name).label.fillna("").to_dict() == {"007": "", "1": "threat", "2": "benign"}
    assert gw.report("timeline", name, id=2).time.tolist() == [events.time[1]]
    gw.label(pd.DataFrame({"entityId": ["007"], "verdict": "mule"}), dataset=name)
    data = gw.to_pyg(name)
    assert data.validate()
    assert (data.entity_id, data.y.tolist()) == (["007", "1", "2"], [1, 1, 0])
    assert data.edge_index.T.tolist() == [[1, 0], [2, 1]]
    assert str(gw.gds().server_version()) == gw.status()["gds"]
    with pytest.raises(graphwarden.InputError, match="no option 'sorce'"):
        gw.load(events, dataset=name, sorce="payer")
    for option in ("split", "detector", "date_order", "decimal"):
        with pytest.raises(graphwarden.InputError, match="other: choose from"):
            gw.run(events, dataset=name, **{option: "other"})
    with pytest.raises(graphwarden.InputError, match="writes"):
        gw.query("CREATE ()")


def test_predictions_match_the_command_line(bank, gw, cli, client):
    stored = {key: own["threatScore"] for key, own in graphs.entities(client, bank).items()}
    assert gw.entities(bank).threatScore.to_dict() == stored
    printed = cli("report", "rings", "--dataset", bank, "--format", "json").json
    assert gw.report("rings", bank).to_dict("records") == printed


def test_importing_the_package_is_instant():
    code = "import sys, graphwarden; print('pandas' in sys.modules, graphwarden.connect.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False connect\n"


@pytest.mark.parametrize("hiding", ["loader.py", "gnn.py", "cypher/__init__.py"])
def test_a_module_that_hides_one_of_ours_is_named(hiding, tmp_path):
    (tmp_path / hiding).parent.mkdir(exist_ok=True)
    (tmp_path / hiding).write_text("raise SystemExit('it must not be run')")
    (tmp_path / "gds_pipelines").mkdir()  # a folder without __init__.py hides nothing
    for arguments in (["-c", "from graphwarden import connect"], ["-m", "graphwarden", "report"]):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert f"{tmp_path / Path(hiding).parts[0]} hides" in done.stderr
        assert (done.returncode, "Rename it" in done.stderr) == (1, True)


@pytest.mark.slow
def test_the_notebook(public_data, client, address, monkeypatch, brief_link_training):
    monkeypatch.setattr("kagglehub.dataset_download", lambda _: str(public_data / "cti-kaggle"))
    monkeypatch.setenv("NEO4J_URI", address.uri)
    monkeypatch.setenv("NEO4J_PASSWORD", address.password)
    names = {}
    for cell in json.loads((ROOT / "docs/threat_graph.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["metrics"]["rocAuc"] > 0.8
    assert len(names["forecast"]) == 5
