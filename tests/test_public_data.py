"""Published files load to their known values. These need GRAPHWARDEN_DATA."""

import pytest

from tests import graphs

AMLSIM = "--source sourceNodeId --target targetNodeId --node-id nodeid --node-label isFraud"


@pytest.mark.parametrize(
    ("path", "flags", "events", "entities", "threat_events"),
    [
        ("uci/CollegeMsg.txt.gz", "--source 1 --target 2 --time 3", 59_835, 1_899, 0),
        ("bitcoin-otc/otc_network.csv.gz", "--source 1 --target 2 --time 4", 35_592, 5_881, 0),
        ("ctu-mixed/010.conn.log.labeled.gz", "", 5_347, 1_997, 3_373),
        ("iot23-mirai/conn.log.labeled.gz", "", 23_145, 49, 21_222),
        ("formats/zeek-conn.tsv.log", "", 992, 68, 0),
    ],
)
def test_counts(cli, client, name, public_data, path, flags, events, entities, threat_events):
    assert cli("load", public_data / path, "--dataset", name, *flags.split()).code == 0
    (found,) = client.read(
        """MATCH (:Entity {dataset: $name})-[r]->(:Entity)
        RETURN count(r) AS events, count(CASE WHEN r.label <> 'benign' THEN 1 END) AS threats""",
        name=name,
    )
    assert found == {"events": events, "threats": threat_events}
    assert len(graphs.entities(client, name)) == entities


def test_amlsim_from_files_to_scores(cli, name, public_data):
    folder = public_data / "amlsim"
    files = [folder / "transactions.csv.gz", "--nodes", folder / "nodes.csv.gz"]
    result = cli(
        "run", *files, "--dataset", name, *AMLSIM.split(), "--ignore", "fraudStep", "--json"
    ).json
    assert (result["load"]["events"], result["load"]["entities"]) == (120_558, 20_000)
    assert result["load"]["files"][1]["labels"] == {"benign": 18_196, "threat": 1_804}
    assert result["tasks"][0]["metrics"]["auprc"] > 0.85


def test_a_log_with_too_few_benign_hosts_still_gets_links(cli, name, public_data):
    log = public_data / "ctu-mixed/008.conn.log.labeled.gz"
    scores, links = cli("run", log, "--dataset", name, "--json").json["tasks"]
    assert scores["reason"].startswith("Too few benign entities")
    assert links["status"] == "published"
    assert links["links"] > 0
