"""Published files load to their known values. These need GRAPHWARDEN_DATA."""

import numpy as np
import pandas as pd
import pytest

from tests import graphs

AMLSIM = "--source sourceNodeId --target targetNodeId --node-id nodeid --node-label isFraud"


# Events, entities, threat events, and entities labelled threat and benign (None: not published).
VALUES = {
    "westermo": (35_404, 39, 6_245, 0, 0),
    "iot23-mirai": (23_145, 49, 21_222, 1, None),
    "ctu-mixed/008.conn.log.labeled.gz": (5_663, 1_757, 4_201, 1_599, 1),
    "ctu-mixed/010.conn.log.labeled.gz": (5_347, 1_997, 3_373, None, None),
    "cicids2017": (43_419, 1_221, 43_419 - 5_000, None, None),
    "amlsim": (120_558, 20_000, 0, 1_804, 18_196),
    "eth-phishing": (106_083, 86_622, 0, 445, 445),
    "elliptic": (234_355, 203_769, 0, 4_545, 42_019),
    "uci": (59_835, 1_899, 0, 0, 0),
    "wikipedia": (157_474, 8_227 + 1_000, 0, 0, 0),
    "bitcoin-otc/otc_network.csv.gz --nodes bitcoin-otc/otc_gt.csv --benign 1": (
        *(35_592, 5_881, 0, 180, 136),
    ),
    "apt29": (613, 6, 0, 0, 0),
    "rita-proxy": (7_550, None, 0, 0, 0),
    "stix/apt1.json": (30, 76 - 30, 0, 0, 0),
    "formats/zeek-conn.tsv.log": (992, 68, 0, 0, 0),
    "formats/zeek-conn.json.log": (576, 122, 0, 0, 0),
    "formats/suricata-eve.json.gz": (3_512, 963, 0, 0, 0),
    "formats/nfdump.csv.gz": (4_593, 7, 0, 0, 0),
    "formats/argus.binetflow.gz": (6_751, 497, 0, 0, 0),
    "formats/Data_exfiltration.csv": (142, 18, 118, None, None),
    "formats/HI-Small_Trans_sample.csv.gz": (28_374, None, 185, None, None),
}
COUNTS = """
MATCH (e:Entity {dataset: $name})
WHERE e:Sender|Receiver OR NOT EXISTS { (e)-[r]-() WHERE r.recordHash IS NOT NULL }
RETURN sum(COUNT { (e)-[r]->(:Entity) WHERE r.recordHash IS NULL }), count(e),
       sum(COUNT { (e)-[r]->() WHERE r.label <> 'benign' }),
       count(CASE WHEN e.label <> 'benign' THEN 1 END), count(CASE e.label WHEN 'benign' THEN 1 END)
"""


def assert_counts(client, name, expected):
    found = client.read(COUNTS, name=name)[0].values()
    pairs = zip(found, expected, strict=True)
    assert tuple(None if wanted is None else count for count, wanted in pairs) == expected


@pytest.mark.parametrize(
    "arguments",
    [pytest.param(a, marks=[pytest.mark.slow] * (VALUES[a][0] > 5_000)) for a in VALUES],
)
def test_published_values(cli, client, name, public_data, monkeypatch, arguments):
    monkeypatch.chdir(public_data)
    assert cli("load", *arguments.split(), "--dataset", name).code == 0
    assert_counts(client, name, VALUES[arguments])


@pytest.mark.parametrize(
    ("folder", "expected"),
    [("ctu13", (558_919, 107_341, 4_630)), ("nf-bot-iot", (278_781, 37, 278_781 - 1_285))],
)
@pytest.mark.slow
def test_published_values_of_the_largest_are_read(cli, name, public_data, folder, expected):
    """Writing them takes long, and shows nothing that the smaller sets do not."""
    result = cli("load", public_data / folder, "--dataset", name, "--dry-run", "--json").json
    threats = sum(n for label, n in result["files"][0]["labels"].items() if label != "benign")
    assert (result["events"], result["entities"], threats) == expected


@pytest.mark.slow
def test_tolokers_as_parquet(cli, client, name, public_data, tmp_path):
    arrays = np.load(public_data / "tolokers/tolokers.npz")
    workers = (
        pd.DataFrame(arrays["node_features"]).add_prefix("x").assign(label=arrays["node_labels"])
    )
    workers.reset_index(names="id").to_parquet(tmp_path / "workers.parquet")
    pd.DataFrame(arrays["edges"], columns=["source", "target"]).to_parquet(
        tmp_path / "edges.parquet"
    )
    result = cli("load", tmp_path, "--dataset", name, "--undirected", "--json").json
    assert len(result["files"][1]["numbers"]) == 10
    assert_counts(client, name, (519_000, 11_758, 0, 2_566, 11_758 - 2_566))


def test_every_attack_object_is_loaded_or_accounted_for(cli, name, public_data):
    bundle = public_data / "stix/ics-attack-18.1.json.gz"
    objects, relationships = cli("load", bundle, "--dataset", name, "--json").json["files"]
    left_out = objects["rowsLeftOut"]
    assert objects["rows"] + relationships["rows"] + sum(left_out.values()) == 1_826
    assert (
        relationships["rows"] + left_out["relationships of revoked or deprecated objects"] == 1_373
    )


def test_every_suricata_record_is_loaded_or_accounted_for(cli, name, public_data):
    log = public_data / "formats/suricata-eve.json.gz"
    (file,) = cli("load", log, "--dataset", name, "--dry-run", "--json").json["files"]
    others = file["rowsLeftOut"]
    alerts_on_flows = 745 - others["alerts whose flow record is not in this file"]
    assert file["rows"] + alerts_on_flows + sum(others.values()) == 5_000
    assert file["timeRange"][1] > "2021-06-07"


@pytest.mark.slow
def test_threat_text_facts_are_stored_once_with_their_sentence(cli, client, name, public_data):
    files = cli("load", public_data / "cti-kaggle", "--dataset", name, "--json").json["files"]
    assert [file["records"] for file in files[::2]] == [6_812, 1_460]
    facts = graphs.events(client, name)
    assert len({fact["factId"] for fact in facts}) == len(facts) > 800
    assert all(fact["evidence"] for fact in facts)


@pytest.mark.slow
def test_amlsim_from_files_to_scores(cli, name, public_data):
    folder = public_data / "amlsim"
    files = [folder / "transactions.csv.gz", "--nodes", folder / "nodes.csv.gz"]
    loaded = cli(
        "load", *files, "--dataset", name, *AMLSIM.split(), "--ignore", "fraudStep", "--json"
    ).json
    assert (loaded["events"], loaded["entities"]) == (120_558, 20_000)
    assert loaded["files"][1]["labels"] == {"benign": 18_196, "threat": 1_804}
    assert cli("train", "nodes", "--dataset", name, "--json").json["metrics"]["auprc"] > 0.9


@pytest.mark.slow
def test_a_log_with_too_few_benign_hosts_still_gets_links(
    cli, name, public_data, brief_link_training
):
    log = public_data / "ctu-mixed/008.conn.log.labeled.gz"
    scores, events, anomalies, links = cli("run", log, "--dataset", name, "--json").json["tasks"]
    assert scores["reason"].startswith("Too few benign entities")
    assert {incident["scope"] for incident in anomalies["top"]} == {"external"}
    assert events["metrics"]["macroF1"] > 0.98
    assert links["status"] == "published"
    assert links["links"] > 0
