"""`train events` on the public flow and transfer sets, beside its baselines and recipe C."""

import argparse
import json
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import on_arrays, recipe_c
from benchmarks.workbench import SEEDS, Workbench, data, spread, workbench
from gnn.events.evaluation import Verdicts
from gnn.events.inputs import EventEncoding
from gnn.events.splits import split_events

CASES = {
    "Westermo": ("westermo", "time"),
    "CTU-13": ("ctu13", "time"),
    "IoT-23": ("iot23-mirai", "time"),
    "ctu-mixed 008": ("ctu-mixed/008.conn.log.labeled.gz", "time"),
    "ctu-mixed 010": ("ctu-mixed/010.conn.log.labeled.gz", "time"),
    "AMLworld": ("formats/HI-Small_Trans_sample.csv.gz", "time"),
    "CIC-IDS2017": ("cicids2017", "random"),
    "NF-BoT-IoT": ("nf-bot-iot", "random"),
}
RENAMED = ("CTU-13", "IoT-23", "ctu-mixed 008")
FIGURES = ("f1", "macroF1", "auprc", "falseAlarmRate", "typeMacroF1", "typeWeightedF1")
PUBLISHED = """MATCH (:Entity {dataset: $name})-[e]->() WHERE e.label IS NOT NULL
RETURN e.label AS label, e.threatScore AS score, e.predictedType AS predicted"""


def published_recipe(graph, split: str, seed: int) -> dict:
    flows = graph.events
    parts, _ = split_events(flows, split == "random", seed)
    encoding = EventEncoding.fit(graph, parts.train)
    names, y = np.unique(flows.label_name.text().astype(str), return_inverse=True)
    x = encoding.standardised(encoding.encoded(flows)(np.arange(len(flows))))
    chance = recipe_c.chances(flows, x, y, parts.train, parts.test, seed)
    score = chance[:, names != "benign"].sum(1)
    return Verdicts.of(names[y[parts.test]], score, names[chance.argmax(1)]).to_json()


def with_new_addresses(graph):
    """Every entity is a stranger from the start of the test period."""
    flows, entities = graph.events, graph.entities
    shift = len(entities) * (flows.known > split_events(flows, False, 0)[0].validation_end)
    flows = replace(flows, source=flows.source + shift, target=flows.target + shift)
    return replace(graph, events=flows, entities=replace(entities, keys=np.tile(entities.keys, 2)))


def measure(bench: Workbench, name: str, seeds: list[int]) -> None:
    path, split = CASES[name]
    bench.graphwarden("load", data(path), "--dataset", name)
    client, found = bench.client(), {}
    graph = on_arrays.graph_for(client, name, "events")
    for seed in seeds:
        flags = ["--dataset", name, "--seed", seed, "--split", split]
        flags += ["--no-publish"] * (seed != seeds[0])
        seconds, gigabytes, output = bench.measured("train", "events", *flags, "--json")
        result = json.loads(output)
        figures = result["metrics"]
        models = {"Graphwarden": figures, **figures["parts"], **figures["baselines"]}
        if seed == seeds[0]:
            model = on_arrays.model_in_use(client, name, "events")
            start = time.perf_counter()
            on_arrays.on_cpu("events").score(model, graph)
            rate = len(graph.events) / (time.perf_counter() - start)
            print(
                f"{name}: {seconds:.0f} s, {gigabytes:.1f} GB; scores {rate:,.0f} events a second"
            )
            models["recipe C"] = published_recipe(graph, split, seed)
            if name in RENAMED:
                _, renamed = on_arrays.train("events", with_new_addresses(graph), seed=seed)
                models["with new addresses"] = renamed.to_json()
        for model, own in models.items():
            found.setdefault(model, []).append([own[figure] for figure in FIGURES])
    client.close()
    rows = {model: map(spread, zip(*runs, strict=True)) for model, runs in found.items()}
    print(pd.DataFrame(rows, FIGURES).T.to_string(), flush=True)


def transfer(bench: Workbench) -> None:
    bench.graphwarden("predict", "--dataset", "ctu-mixed 010", "--from", "ctu-mixed 008")
    rows = pd.DataFrame(bench.graphwarden("query", PUBLISHED, "--param", "name=ctu-mixed 010"))
    figures = Verdicts.of(*(rows[c].to_numpy() for c in ("label", "score", "predicted")))
    print(f"ctu-mixed 008 applied to 010: macro-F1 {figures.macro_f1:.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=list(SEEDS))
    given = parser.parse_args()
    with workbench() as bench:
        for title in given.only:
            measure(bench, title, given.seeds)
        if {"ctu-mixed 008", "ctu-mixed 010"} <= set(given.only):
            transfer(bench)
