"""From five known threats: 100 verdicts by `to_review`, from the top of the queue, and at random.

Verdicts can only be had where the dataset has a label. The figure is that of the entities that
none of the three ways has asked about.
"""

import argparse

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks import on_arrays
from benchmarks.few_labels import CASES, drawn, fully_labelled
from benchmarks.workbench import spread, workbench
from gnn.graph import UNKNOWN, Graph

VERDICTS = 100


def scored(graph: Graph, label: np.ndarray, seed: int):
    given = graph.with_entities(label=label)
    model, _ = on_arrays.train("nodes", given, seed=seed)
    return on_arrays.on_cpu("nodes", seed=seed).score(model, given)


def in_order(way: str, scores, seed: int) -> np.ndarray:
    if way == "to_review":
        ranked = np.flatnonzero(scores.review_rank)
        return ranked[scores.review_rank[ranked].argsort()]
    if way == "top of the queue":
        return scores.queue
    return np.random.default_rng([seed, 1]).permutation(len(scores.score))


def measure(graph: Graph, title: str, draws: int, rounds: int) -> None:
    truth, figures = graph.entities.label, {}
    for seed in range(draws):
        start = drawn(truth, 5, 0, seed)
        first, last, is_test = scored(graph, start, seed), {}, truth != UNKNOWN
        for way in ("to_review", "top of the queue", "at random"):
            label, last[way] = start.copy(), first
            turns = 1 if way == "at random" else rounds
            for _ in range(turns):
                order = in_order(way, last[way], seed)
                asked = order[label[order] != truth[order]][: VERDICTS // turns]
                label[asked] = truth[asked]
                last[way] = scored(graph, label, seed)
            is_test &= label == UNKNOWN
        for way, scores in last.items():
            figure = average_precision_score(truth[is_test], scores.score[is_test])
            figures.setdefault(way, []).append(figure)
    for way, values in figures.items():
        print(f"{title}, in {rounds}: {way} {spread(values)}", flush=True)


if __name__ == "__main__":
    fully_known = [title for title in CASES if title != "eth-phishing"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=fully_known, default=fully_known)
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    with workbench() as bench:
        for title in arguments.only:
            graph = fully_labelled(bench, title)
            for rounds in (1, 4):
                measure(graph, title, arguments.draws, rounds)
