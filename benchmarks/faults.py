"""Killing the client or the server at seeded random moments, and checking the whole graph."""

import argparse
import random
import re
import subprocess
import time
from collections import Counter
from contextlib import closing, suppress

import pandas as pd
import psutil

from benchmarks.scale import simulate
from benchmarks.workbench import COMMAND, Workbench, workbench
from cypher import schema
from cypher.text import query

STEPS = ("load", "features", "train", "publish", "migrate", "drop")
FINGERPRINT = """MATCH (e:Entity {dataset: 'bank'})
RETURN e.entityId AS id, [e.label, e.balance, e:Sender, e:Receiver, COLLECT {
         MATCH (e)-[r:TRANSFERS_TO]->(t)
         WITH [t.entityId, r.time.epochSeconds, r.amount, r.row, r.label] AS r
         RETURN r ORDER BY r }] AS data,
       [e.degree, e.pageRank, e.community] AS features,
       [e.threatScore, e:Flagged, e.reasons, e.ring] AS prediction"""
NOT_A_NUMBER = """MATCH (e:Entity)
WHERE any(x IN [e.anomalyScore, e.pageRank, e.betweenness] WHERE isNaN(x))
  OR EXISTS { (e)-[link:PREDICTED_LINK]->() WHERE isNaN(link.score) } RETURN e LIMIT 1"""
LEFTOVERS = {
    "lock": "SHOW TRANSACTIONS YIELD metaData WHERE metaData.graphwardenLock IS NOT NULL",
    "projection": "CALL gds.graph.list() YIELD graphName RETURN graphName",
}


class Trials:
    """The dataset goes round: first load, second load, features, two models, drop."""

    def __init__(self, bench: Workbench, entities: int = 1_500) -> None:
        self._bench, folder = bench, bench.folder
        simulate(folder, entities)
        events, accounts = pd.read_csv(folder / "events.csv"), pd.read_csv(folder / "accounts.csv")
        accounts["label"] = accounts.label.where(accounts.index % 20 > 0, "fraud")
        accounts.to_csv(folder / "accounts.csv", index=False)
        events = events.assign(transaction_id=events.index, label="")
        events[:2_000].to_csv(folder / "first.csv", index=False)
        # The second file repeats half of the first, with late labels and corrections.
        events.loc[1_000:1_999:2, "label"] = "fraud"
        events.loc[1_000:1_999:3, "amount"] += 1
        events.loc[1_000:1_999:50, "target"] = entities
        events[1_000:].to_csv(folder / "second.csv", index=False)
        self._commands = {
            "first": ["load", folder / "first.csv"],
            "load": ["load", folder / "second.csv", "--nodes", folder / "accounts.csv"],
            "features": ["features"],
            "train": ["train", "nodes"],
            "publish": ["train", "nodes", "--seed", 1],
            "migrate": ["db", "migrate"],
            "drop": ["drop", "--yes"],
        }
        self._clean: dict[str, tuple[float, dict]] = {}  # each step's seconds, and its result

    def round(self, victims: dict[str, str], seed: int, steps=STEPS) -> Counter:
        """Kill `victims[step]` in each step. Steps that have not yet run clean do so instead."""
        outcomes, chance = Counter(), random.Random(seed)
        self._finish("first")
        for step in steps:
            if step == "migrate":
                self._forget_schema()
            if step in victims and step in self._clean:
                before, victim = self._graph(), victims[step]
                was_cut = self._kill(step, victim, chance.uniform(0, self._clean[step][0]))
                self._check_meanwhile(step, before)
                outcomes[step, victim, "cut short" if was_cut else "had finished"] += 1
                if step != "drop" or self._datasets():
                    self._finish(step)
            else:
                self._clean.setdefault(step, (self._finish(step), self._graph()))
            assert self._graph() == self._clean[step][1], f"{step}: not the clean result"
            assert not any(own["unfinished"] for own in self._datasets())
            assert not self._read(LEFTOVERS["projection"])
            assert not self._bench.graphwarden("db", "status")["pendingMigrations"]
        return outcomes

    def _start(self, step: str) -> subprocess.Popen:
        """Return once the step's own work has begun."""
        flags = [] if step == "migrate" else ["--dataset", "bank", "--batch-size", "300"]
        process = subprocess.Popen(
            [COMMAND, *map(str, self._commands[step]), *flags],
            env=self._bench.environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        sign = {"train": "Reading", "publish": "Publishing"}.get(step, "Using")
        next(line for line in process.stderr if line.startswith(sign))
        return process

    def _finish(self, step: str) -> float:
        with self._start(step) as process:
            began, errors = time.perf_counter(), process.stderr.read()
        assert process.returncode == 0, errors
        return time.perf_counter() - began

    def _kill(self, step: str, victim: str, delay: float) -> bool:
        with self._start(step) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(delay)
            server = self._bench.server.process()
            (process if victim == "client" else server).kill()
            errors = process.communicate(timeout=60)[1]
        assert "Traceback" not in errors, errors
        assert victim == "client" or process.returncode == 0 or errors.count("Error: ") == 1
        if victim == "server":
            psutil.wait_procs([server], timeout=0.5)
            self._bench.server.start()
        return process.returncode != 0

    def _check_meanwhile(self, step: str, before: dict) -> None:
        deadline = time.monotonic() + 20
        while self._read(LEFTOVERS["lock"]):
            assert time.monotonic() < deadline, "a lock is left"
        now, after = self._graph(), self._clean[step][1]
        unfinished = [name for own in self._datasets() for name in own["unfinished"]]
        if step in ("train", "publish"):
            assert _part(now, "data") == _part(before, "data")
            old, new, found = (_part(own, "prediction") for own in (before, after, now))
            assert all(found[key] in (old[key], new[key]) for key in found)
            assert found in (old, new) or unfinished == ["train nodes"]
        elif step == "load":
            assert now in (before, after) or unfinished
            # Whatever comes next, training included, first takes half an import back.
            self._bench.graphwarden("drop", "--dataset", "bank", "--before", "1990-01-01", "--yes")
            assert self._graph() in (before, after)
        elif step == "drop":
            assert now in (before, after) or unfinished == ["drop"]
        else:
            assert _part(now, "data") == _part(before, "data")

    def _forget_schema(self) -> None:
        """Take back the later migrations, so that there is something to apply."""
        with closing(self._bench.client()) as client:
            client.write("MATCH (m:GraphwardenMigration) WHERE m.version > 2 DELETE m")
            later = "".join(own.script for own in schema.migrations()[2:])
            for kind, name in re.findall(r"(INDEX|CONSTRAINT) (graphwarden_\w+)", later):
                client.write(f"DROP {kind} {name} IF EXISTS")

    def _datasets(self) -> list[dict]:
        return self._read(query("dataset/list"))

    def _graph(self) -> dict:
        return {row["id"]: row for row in self._read(FINGERPRINT)}

    def _read(self, text: str) -> list[dict]:
        with closing(self._bench.client()) as client:
            return client.read(text)


def _part(graph: dict, name: str) -> dict:
    return {key: row[name] for key, row in graph.items()}


def star(bench: Workbench, leaves: int = 1_000_000) -> None:
    """The most degenerate of large graphs."""
    table = pd.DataFrame({"source": range(leaves), "target": "hub", "time": range(leaves)})
    table.assign(amount=1).to_csv(bench.folder / "star.csv", index=False)
    result = bench.graphwarden("run", bench.folder / "star.csv", "--dataset", "star")
    print({task["task"]: task.get("reason", task["status"]) for task in result["tasks"]})
    print(bench.graphwarden("features", "--dataset", "star")["features"])
    assert not bench.graphwarden("query", NOT_A_NUMBER)
    bench.graphwarden("drop", "--dataset", "star", "--yes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=17, help="of six trials each")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument(
        "--star", action="store_true", help="run a star of a million leaves instead"
    )
    arguments = parser.parse_args()
    with workbench() as bench:
        if arguments.star:
            raise SystemExit(star(bench))
        trials, outcomes = Trials(bench), Counter()
        trials.round({}, 0)
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.rounds):
            victims = {s: "client" if (seed + n) % 3 else "server" for n, s in enumerate(STEPS)}
            outcomes += trials.round(victims, seed)
            print(f"{outcomes.total()} trials passed", flush=True)
        for outcome, count in sorted(outcomes.items()):
            print(*outcome, count, sep=", ")
