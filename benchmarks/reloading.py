"""What a night's load costs beside a large dataset: new rows, repeats, late labels, a removal."""

import argparse

from benchmarks.simulated_bank import bank_tables
from benchmarks.workbench import Workbench, workbench


def write_files(bench: Workbench, entities: int, with_ids: bool) -> list[str]:
    events = bank_tables(entities, event_labels=False, seed=0)[0]
    if with_ids:
        events["transaction_id"] = events.index
    first, night = 10 * entities, entities // 10
    files = {
        "the first load": events[:first],
        "1% more": events[first:],
        "a window that repeats the last 2%": events[first - night :],
        "late labels for a random 0.1%": events.sample(first // 1_000, random_state=0).assign(
            label="fraud"
        ),
    }
    for name, table in files.items():
        table.to_csv(bench.folder / name, index=False)
    return list(files)


def measure(bench: Workbench, entities: int, with_ids: bool) -> None:
    for name in write_files(bench, entities, with_ids):
        seconds, gigabytes, output = bench.measured("load", bench.folder / name, "--dataset", "b")
        print(f"{name}: {seconds:.1f} s, {gigabytes:.1f} GB. {output.splitlines()[0]}", flush=True)
    labels = bench.graphwarden("imports", "--dataset", "b")[-1]["importId"]
    seconds, _, output = bench.measured("drop", "--dataset", "b", "--import", labels, "--yes")
    print(f"taking the labels back: {seconds:.1f} s. {output.splitlines()[0]}")
    print("bytes:", bench.graphwarden("db", "status")["bytes"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=200_000, help="with ten events each")
    parser.add_argument("--with-ids", action="store_true", help="give each event a key")
    with workbench() as bench:
        measure(bench, **vars(parser.parse_args()))
