"""Whether removing the named evidence lowers a score, judged by scoring the whole graph again."""

import json
from dataclasses import replace

import numpy as np

from benchmarks import on_arrays
from benchmarks.nodes import amlsim, eth_phishing, load
from benchmarks.serving import serving
from benchmarks.workbench import Workbench, seconds, workbench
from cypher import dataset as datasets
from gnn.graph import Graph
from gnn.store.pull import pull

ENTITIES, ROUNDS = 120, 6  # several entities lose their events in each round


def removals(graph: Graph, entity: int, named: list[str], random) -> dict[str, np.ndarray]:
    events, keys = graph.events, graph.entities.keys
    own = np.flatnonzero((events.source == entity) | (events.target == entity))
    evidence = own[np.isin(keys[events.source[own] + events.target[own] - entity], named)]
    return {
        "named": evidence,
        "random": random.permutation(own)[: len(evidence)],
        "most recent": own[::-1][: len(evidence)],
    }


def measure(bench: Workbench, name: str) -> None:
    client, random = bench.client(), np.random.default_rng(0)
    dataset = datasets.require(client, name)
    graph = pull(client, dataset).graph
    model = on_arrays.model_in_use(client, name, "nodes")
    client.close()

    def scores(own: Graph):
        return on_arrays.on_cpu("nodes").score(model, own)

    published, keys = scores(graph), graph.entities.keys
    # With few partners, every way of choosing events removes much the same ones.
    has_choice = np.diff(graph.partners.indptr) > 3
    chosen = random.permutation(np.flatnonzero(published.flagged & has_choice))[:ENTITIES]
    with serving(bench, name) as service:
        asks = [service.request(None, f"/entities/{keys[own]}/explanation") for own in chosen]
        answers = [json.loads(service.send(ask)) for ask in asks]
        hubs = np.argsort(-graph.degree)[:5]
        asks += [service.request(None, f"/entities/{keys[own]}/explanation") for own in hubs]
        timings = [seconds(service.send, ask) for ask in asks]
    print(f"  median {np.median(timings):.2f} s, slowest {max(timings):.2f} s")
    plans = [
        removals(graph, entity, [own["entityId"] for own in answer["neighbours"]], random)
        for entity, answer in zip(chosen, answers, strict=True)
    ]
    for way in plans[0]:
        drops = []
        for part in np.array_split(np.arange(len(chosen)), ROUNDS):
            kept = np.ones(len(graph.events), bool)
            kept[np.concatenate([plans[place][way] for place in part])] = False
            after = scores(replace(graph, events=graph.events[np.flatnonzero(kept)]))
            drops += list((published.score - after.score)[chosen[part]])
        print(f"  without the {way} events, the score falls by {np.mean(drops):.3f}", flush=True)


if __name__ == "__main__":
    with workbench() as bench:
        for case in (amlsim, eth_phishing):
            print(case.__name__)
            load(bench, case.__name__, case(bench, 0))
            bench.graphwarden("train", "nodes", "--dataset", case.__name__)
            measure(bench, case.__name__)
