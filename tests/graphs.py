"""Reading back what a test stored, and making small graphs with something to learn."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cypher.text import statements
from gds_pipelines.steps import SCRIPTS
from gnn.graph import Categorical, Columns, Entities, Events, Graph


def entities(client, dataset):
    rows = client.read(
        "MATCH (e:Entity {dataset: $dataset}) RETURN e {.*, labels: labels(e)} AS e",
        dataset=dataset,
    )
    return {row["e"]["entityId"]: row["e"] | {"labels": set(row["e"]["labels"])} for row in rows}


def labels(client, dataset):
    return {key: entity.get("label") for key, entity in entities(client, dataset).items()}


def events(client, dataset):
    """Return the events in the order of their rows, without `importId`."""
    rows = client.read(
        """MATCH (s:Entity {dataset: $dataset})-[r]->(t) WHERE r.row IS NOT NULL
        RETURN r {.*, source: s.entityId, target: t.entityId} AS r ORDER BY r.row, s.entityId""",
        dataset=dataset,
    )
    return [
        {
            key: value.iso_format() if hasattr(value, "iso_format") else value
            for key, value in row["r"].items()
            if key != "importId"
        }
        for row in rows
    ]


def everything(client, dataset):
    """Return all that the database holds of a dataset, in a form that compares."""
    rows = client.read(
        """MATCH (n) WHERE n.dataset = $dataset OR (n:Dataset AND n.name = $dataset)
        RETURN elementId(n) AS id, labels(n) AS labels, properties(n) AS own, COLLECT {
            MATCH (n)-[r]->(m) RETURN [type(r), properties(r), elementId(m)] ORDER BY elementId(r)
        } AS relationships""",
        dataset=dataset,
    )
    return {row["id"]: row for row in rows}


def community_graph(size=300, count=6000, seed=0, undirected=False, threat=None):
    """Members write mostly within their group of 15. Threats pay more. A fifth have no label."""
    random = np.random.default_rng(seed)
    source = random.integers(size, size=count)
    inside = source // 15 * 15 + random.integers(15, size=count)
    target = np.where(random.random(count) < 0.9, inside, random.integers(size, size=count))
    threat = np.arange(size) % 4 == 0 if threat is None else threat
    amount = random.lognormal(threat[source] * 0.8, 1).round(2)
    time = np.arange(count, dtype=float)
    label = np.where(np.arange(size) % 5 == 4, -1, threat)
    keys = np.array([f"e{index:04}" for index in range(size)], object)
    links = Events(source, target, time, time, Columns({"amount": amount}))
    return Graph(Entities(keys, label), links, undirected, roles={"amount": ["amount"]})


def mule_graph():
    """Of 100 mules, 80 are known, and the last 10 have yet to pay out. Customers pay 30 shops."""
    random = np.random.default_rng(0)
    mules, customers, shops = np.arange(100), np.arange(100, 700), np.arange(700, 730)
    parts = [
        (random.choice(customers, 800), mules.repeat(8), 800),
        (mules[:90].repeat(2), random.choice(customers, 180), 3000),
        (random.choice(customers, 4000), random.choice(customers, 4000), 40),
        (random.choice(customers, 2000), random.choice(shops, 2000), 40),
    ]
    source, target = (np.concatenate([part[end] for part in parts]) for end in (0, 1))
    amount = np.concatenate([size * random.lognormal(0, 0.3, len(s)) for s, _, size in parts])
    order = random.permutation(len(source))
    graph = timed_graph(source[order], target[order], np.repeat([1, -1, 0, -1], [80, 20, 450, 180]))
    return replace(graph, events=replace(graph.events, columns=Columns({"amount": amount[order]})))


def as_tables(graph):
    """Return the text of an event table and of a node table."""
    keys, links = graph.entities.keys, graph.events
    rows = zip(
        keys[links.source],
        keys[links.target],
        links.time,
        links.columns.numbers["amount"],
        strict=True,
    )
    wording = np.array(["benign", "fraud", ""])[graph.entities.label]
    return (
        "source,target,time,amount\n" + "".join(f"{s},{t},{w:.0f},{a}\n" for s, t, w, a in rows),
        "id,label\n"
        + "".join(f"{key},{label}\n" for key, label in zip(keys, wording, strict=True)),
    )


# Every fourth client is a mule. Mules share phones, and pay nothing.
PAYMENTS = """UNWIND range(0, 199) AS n
CREATE (c:Client {id: 'c' + n})
MERGE (p:Phone {number: CASE WHEN n % 4 = 0 THEN n / 16 * 16 ELSE n END})
CREATE (c)-[:HAS_PHONE]->(p)
FOREACH (_ IN CASE WHEN n % 4 = 0 THEN [1] END | SET c:Mule)
WITH collect(c) AS clients UNWIND range(0, 599) AS n
WITH n, clients[n % 200] AS payer, clients[(n * 7 + n / 200 + 1) % 200] AS payee
CREATE (payer)-[:PERFORMED]->(:Payment {id: 1000 + n, step: n, amount: n % 4})-[:TO]->(payee)"""
MARKUP = "=<img src=x onerror=\"document.title='run'\">`\\u0022"


def bank_tables():
    """Transfers, half of them labelled, and accounts. One undecided threat has a hostile id."""
    graph = community_graph()
    keys, links = graph.entities.keys.copy(), graph.events
    keys[4] = MARKUP
    label = np.where(links.time % 2, "", np.where(links.source % 4, "benign", "fraud"))
    transfers = {
        "source": keys[links.source],
        "target": keys[links.target],
        "time": pd.to_datetime(1_767_225_600 + 600 * links.time, unit="s"),
        "amount": links.columns.numbers["amount"],
        "channel": np.where(links.time % 3, "web", "app"),
        "label": label,
    }
    accounts = {"id": keys, "label": np.array(["benign", "fraud", ""])[graph.entities.label]}
    return pd.DataFrame(transfers), pd.DataFrame(accounts)


def relabelled(graph, label):
    return replace(graph, entities=replace(graph.entities, label=label))


def timed_graph(source, target, label):
    time = np.arange(len(source), dtype=float)
    keys = np.array([f"e{index}" for index in range(len(label))], object)
    return Graph(Entities(keys, label), Events(source, target, time, time))


def labelled_events(graph, names=None):
    """By default, an event is fraud if its source is a threat."""
    if names is None:
        names = np.array(["benign", "fraud", ""])[graph.entities.label[graph.events.source]]
    values, codes = np.unique(names, return_inverse=True)
    label = np.select([names == "", names == "benign"], [-1, 0], 1)
    types = Categorical(codes, tuple(values.tolist()))
    return replace(graph, events=replace(graph.events, label=label, label_name=types))


def flows(source, target, time, port, state="SF", sent=500):
    """Return rows of a Zeek conn log. Any argument may be a list."""
    columns = ("id.orig_h", "id.resp_h", "ts", "resp_p", "conn_state", "orig_bytes")
    rows = pd.DataFrame(dict(zip(columns, (source, target, time, port, state, sent), strict=True)))
    return rows.assign(resp_bytes=2000 * (state == "SF"))


def office_day(day):
    """Thirty hosts browse twenty sites for eight hours."""
    random = np.random.default_rng(day)
    hosts, sites = random.integers(1, [[31], [21]], (2, 600)).astype(str)
    time = day * 86_400 + random.uniform(0, 8 * 3600, 600).round(3)
    return flows(np.char.add("10.0.0.", hosts), np.char.add("203.0.113.", sites), time, 443)


def small_graph():
    time = np.array([1.0, 2, 2, 6])
    columns = Columns(
        {"amount": np.array([10, 30, 5, np.nan])},
        {"channel": Categorical(np.array([0, 1, 0, 0]), ("web", "app"))},
    )
    events = Events(
        np.array([0, 0, 1, 0]), np.array([1, 1, 0, 2]), time, time, columns, np.array([0, 0, -1, 1])
    )
    label, derived = np.array([1, -1, 1]), np.array([True, False, False])
    return Graph(Entities(np.array(list("abc")), label, label_from_events=derived), events)


def run_gds_scripts(client, name):
    for script in sorted(SCRIPTS.glob("*.cypher")):
        for statement in statements(script.read_text()):
            client.run_once(statement, {"dataset": name}, write=True)
