import numpy as np
import pytest

from cypher import dataset as datasets
from cypher import paging
from gnn.store.pull import pull
from gnn.store.pulled import Wanted


@pytest.mark.parametrize("cells", [40, 200_000])
def test_pull_gives_back_what_was_loaded_whatever_the_page_size(
    load, client, name, monkeypatch, cells
):
    monkeypatch.setattr("gnn.store.pull_events.CELLS_PER_PAGE", cells)
    monkeypatch.setattr("gnn.store.selection.CELLS_PER_PAGE", cells)
    monkeypatch.setattr(paging, "_ID_PAGE", min(cells, 7))
    random = np.random.default_rng(0)
    rows = [
        (
            f"n{source}",
            f"n{target}",
            step,
            ["", 2.5, 7][step % 3],
            ["web", "", "app", "web"][step % 4],
        )
        for step, (source, target) in enumerate((30 * random.random((200, 2)) ** 3).astype(int))
    ]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows[::-1])
    load("source,target,time,amount,channel\n" + text, nodes="id,label,age\nn0,bad,4\nz,benign,\n")
    client.write(
        """MATCH (e:Entity {dataset: $name, entityId: 'n0'})
        CREATE (e)-[:PREDICTED_LINK]->(e), (e)-[:TRANSFERS_TO {time: 1}]->(:Outsider)""",
        name=name,
    )
    graph = pull(client, datasets.require(client, name)).graph
    keys, events = graph.entities.keys, graph.events
    channel = events.columns.categories["channel"]
    pulled = zip(
        keys[events.source],
        keys[events.target],
        events.time,
        ["" if np.isnan(amount) else amount for amount in events.columns.numbers["amount"]],
        [channel.values[code] for code in channel.codes],
        strict=True,
    )
    assert list(pulled) == rows
    assert list(keys) == sorted(keys)
    assert graph.entities.label.tolist() == [1, *[-1] * (len(keys) - 2), 0]
    assert graph.entities.columns.numbers["age"][0] == 4


def test_a_flow_is_known_when_it_ends(load, client, name):
    load(
        "#separator \\x09\n#fields\tts\tid.orig_h\tid.resp_h\tduration\tconn_state\n"
        "1700000000.5\ta\tb\t60\tSF\n1700000001\tb\tc\t-\tS0\n"
    )
    events = pull(client, datasets.require(client, name), Wanted(columns=False)).graph.events
    assert events.time.tolist() == [1700000001, 1700000000.5]
    assert events.known.tolist() == [1700000001, 1700000060.5]
