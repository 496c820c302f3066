"""The whole product on a simulated bank of a chosen size, stage by stage."""

import argparse
import statistics
import subprocess
import sys
import time
from functools import partial
from itertools import chain
from pathlib import Path

from benchmarks.simulated_bank import bank_tables
from benchmarks.workbench import COMMAND, WATCH, Workbench, seconds, workbench
from cypher import reporting

TOP_N = ("top_threats", "newly_flagged", "next_targets", "incidents", "flagged_events", "rings")


def simulate(folder: Path, entities: int, event_labels: bool = False, seed: int = 0) -> None:
    events, accounts = bank_tables(entities, event_labels, seed)
    events[: 10 * entities].to_csv(folder / "events.csv", index=False)
    events[10 * entities :].to_csv(folder / "more.csv", index=False)
    accounts.to_csv(folder / "accounts.csv", index=False)


def staged(bench: Workbench, *arguments) -> None:
    """Print the seconds from each line of progress to the next."""
    command = [sys.executable, "-c", WATCH, COMMAND, *map(str, arguments)]
    began = since = time.perf_counter()
    stage = "start"
    with (bench.folder / "output").open("w+") as output:
        with subprocess.Popen(
            command, env=bench.environment, stdout=output, stderr=subprocess.PIPE, text=True
        ) as process:
            for line in chain(process.stderr, [""]):
                print(f"  {time.perf_counter() - since:7.1f} s  {stage}", flush=True)
                since, stage = time.perf_counter(), line.strip()
        if process.returncode:
            sys.exit(f"{arguments[0]} failed")
        output.seek(0)
        peak = int(output.readlines()[-1]) / 1e6
    print(f"{arguments[0]}: {time.perf_counter() - began:.0f} s, {peak:.1f} GB", flush=True)


def small_run(bench: Workbench, name: str) -> None:
    files = (
        bench.folder / "small" / "events.csv",
        "--nodes",
        bench.folder / "small" / "accounts.csv",
    )
    print(f"A small dataset, {name}:")
    staged(bench, "run", *files, "--dataset", name)


def measure(bench: Workbench, entities: int, event_labels: bool, peer: bool) -> None:
    folder = bench.folder
    simulate(folder, entities, event_labels)
    (folder / "small").mkdir()
    simulate(folder / "small", 12_000, seed=1)
    small_run(bench, "to compile")
    small_run(bench, "alone")
    staged(
        bench, "run", folder / "events.csv", "--nodes", folder / "accounts.csv", "--dataset", "bank"
    )
    print((folder / "output").read_text())
    print("bytes:", bench.graphwarden("db", "status")["bytes"])
    small_run(bench, "beside it")
    staged(bench, "load", folder / "more.csv", "--dataset", "bank")
    staged(bench, "predict", "--dataset", "bank")
    client = bench.client()
    for name in TOP_N:
        text = reporting.require(name).statement()
        timings = [seconds(partial(client.read, dataset="bank", limit=25), text) for _ in range(7)]
        print(f"report {name}: {1000 * statistics.median(timings):.0f} ms")
    client.close()
    for command in (
        ("db", "status"),
        ("report", "--html", folder / "page.html", "--dataset", "bank"),
    ):
        print(f"{command[0]} {command[1]}: {bench.measured(*command)[0]:.1f} s", flush=True)
    if peer:
        table = [folder / "events.csv", "source", "target", "time"]
        theirs = seconds(
            bench.process, sys.executable, "-m", "benchmarks.unwind_peer", "peer", *table
        )
        ours = bench.measured("load", folder / "events.csv", "--dataset", "ours")[0]
        print(f"load {ours:.1f} s, UNWIND/MERGE {theirs:.1f} s: {theirs / ours:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=200_000)
    parser.add_argument("--event-labels", action="store_true", help="so that `train events` runs")
    parser.add_argument("--peer", action="store_true", help="load again, beside UNWIND/MERGE")
    with workbench() as bench:
        measure(bench, **vars(parser.parse_args()))
