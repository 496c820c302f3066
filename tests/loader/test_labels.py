"""One vocabulary of labels, for files, attached graphs, verdicts and Cypher."""

import pytest

from cypher import dataset as datasets
from gnn.store.pull import pull
from tests import graphs

BENIGN = [
    "cleared",
    "Safe",
    "FP",
    "false positive",
    "False_Positive",
    "valid",
    "approved",
    "negative",
]
UNKNOWN = ["pending", "Under review"]
WORDS = [*BENIGN, *UNKNOWN, "mule"]
MEANINGS = ["benign"] * len(BENIGN) + [None] * len(UNKNOWN) + ["mule"]
EVENTS = "source,target\n" + "".join(f"e{n:02},hub\n" for n in range(len(WORDS)))


def table(words):
    return "id,label\n" + "".join(f"e{n:02},{word}\n" for n, word in enumerate(words))


def as_models_read(client, name):
    entities = pull(client, datasets.require(client, name)).graph.entities
    pairs = zip(entities.label, entities.label_name.text(), strict=True)
    return [None if label < 0 else word for label, word in pairs][: len(WORDS)]


def test_in_a_file(load, client, name):
    load(EVENTS, nodes=table(WORDS))
    assert as_models_read(client, name) == MEANINGS


def test_as_verdicts(load, cli, client, name, file):
    load(EVENTS)
    assert cli("label", file(table(WORDS), "verdicts.csv"), "--dataset", name).code == 0
    assert as_models_read(client, name) == MEANINGS


def test_written_in_cypher(load, cli, client, name):
    load(EVENTS)
    client.write(
        """MATCH (e:Entity {dataset: $name}) WHERE e.entityId <> 'hub'
        SET e:Flagged, e.threatScore = 0.9,
            e.label = $words[toInteger(substring(e.entityId, 1))]""",
        name=name,
        words=WORDS,
    )
    assert as_models_read(client, name) == MEANINGS
    types = cli("report", "threat_types", "--dataset", name, "--json").json
    found = {row["threatType"]: (row["knownThreats"], row["flagged"]) for row in types}
    assert found == {"mule": (1, 0), "threat": (0, len(UNKNOWN))}
    queue = cli("report", "top_threats", "--dataset", name, "--json").json
    assert {WORDS[int(row["entityId"][1:])] for row in queue} == set(UNKNOWN)


def test_on_an_attached_graph(cli, client, name):
    kind = name.replace("test-", "Own")
    client.write(
        f"""CREATE (hub:{kind} {{id: 'hub'}}) WITH hub UNWIND range(0, size($words) - 1) AS n
        CREATE (:{kind} {{id: 'e' + right('0' + n, 2), status: $words[n]}})-[:PAID]->(hub)""",
        words=WORDS,
    )
    flags = ["--node", f"{kind}:id", "--relationship", "PAID", "--label", "status"]
    assert cli("attach", "--dataset", name, *flags).code == 0
    assert as_models_read(client, name) == MEANINGS
    cli("drop", "--dataset", name, "--yes")
    client.write(f"MATCH (n:{kind}) DETACH DELETE n")


def test_a_table_whose_benign_value_is_strange_is_asked_about(load, client, name):
    nodes = table(["settled"] * 9 + ["chargeback"] * 2)
    assert "(chargeback, settled) do not say which is benign" in load(EVENTS, nodes=nodes).refusal
    assert load(EVENTS, "--benign", "settled", nodes=nodes).code == 0
    assert set(graphs.labels(client, name).values()) == {"benign", "chargeback", None}


@pytest.mark.parametrize(
    ("words", "flags"), [(["mule", "phishing"], []), (["alpha", "beta"], ["--benign", "benign"])]
)
def test_a_list_of_threats_loads(load, client, name, words, flags):
    assert load(EVENTS, *flags, nodes=table(words)).code == 0
    assert set(graphs.labels(client, name).values()) == {*words, None}
