"""`train anomalies` on captures with known attacks, on the demo, and on ever larger logs."""

import argparse
import hashlib
import json

import numpy as np
import pandas as pd

from benchmarks.workbench import Workbench, data, workbench
from loader.simulator import simulate

# Each capture's flags, and its known steps: the host to blame, and a partner to involve, if any.
CAPTURES = {
    "evidenceforge/logs": (
        [],
        [
            *(("10.10.3.10", None), ("10.10.1.99", "10.10.1.35")),
            *((f"10.10.{host}", "westbridge-services.net") for host in ("2.30", "1.35", "2.10")),
        ],
    ),
    "apt29": (
        ["--internal", "10.0.0.0/16"],
        [("10.0.1.4", "192.168.0.5"), ("10.0.1.4", "10.0.1.6"), ("10.0.1.6", "192.168.0.4")],
    ),
    "rita-beacon": ([], [("73.54.23.243", "64.225.56.201")]),
    "rita-proxy": ([], []),
}
INCIDENTS = """MATCH (i:Incident {dataset: $name})
RETURN i.entityId AS host, i.scope AS scope,
       [(i)-[:INVOLVES]->(e) | e.entityId] AS involved,
       [path = (i)-[:LED_TO*0..]->() | length(path) + 1] AS steps"""


def incidents(bench: Workbench, name: str) -> list[dict]:
    return bench.graphwarden("query", INCIDENTS, "--param", f"name={name}")


def timed(bench: Workbench, name: str, logs, *flags) -> str:
    loading = bench.measured("load", logs, "--dataset", name)[0]
    training, gigabytes, _ = bench.measured("train", "anomalies", "--dataset", name, *flags)
    return f"load {loading:.1f} s, train {training:.1f} s in {gigabytes:.1f} GB"


def captures(bench: Workbench) -> None:
    for name, (flags, steps) in CAPTURES.items():
        times = timed(bench, name, data(name), *flags)
        found = incidents(bench, name)
        hits = sum(
            any(own["host"] == host and partner in [None, *own["involved"]] for own in found)
            for host, partner in steps
        )
        innocent = {own["host"] for own in found if own["scope"] == "internal"} - {*dict(steps)}
        longest = max((max(own["steps"]) for own in found), default=0)
        print(
            f"{name}: {hits} of {len(steps)} found, {len(innocent)} innocent hosts, "
            f"{len(found)} incidents, longest chain {longest}; {times}",
            flush=True,
        )


def demo(bench: Workbench) -> None:
    for seed in range(3):
        office, name = simulate(bench.folder, seed), f"demo {seed}"
        timed(bench, name, office.log, "--budget", len(office.attacks))
        blamed = {own["host"] for own in incidents(bench, name)}
        hits, others = len(blamed & {*office.attacks}), len(blamed - {*office.attacks})
        print(f"{name}: {hits} of {len(office.attacks)} attackers, {others} others", flush=True)


def month_of_visits(hosts: int) -> pd.DataFrame:
    """Each host makes 20 visits by popularity. One beacons, and one tunnels over DNS."""
    random, count = np.random.default_rng(0), 20 * hosts
    client, site = random.integers(hosts, size=count), random.zipf(1.3, count) % (hosts // 2)
    visits = pd.DataFrame({"client": client, "site": site, "ts": random.uniform(0, 2.6e6, count)})
    calls = 1e6 + random.uniform(300, 900, 100).cumsum()
    beacon = pd.DataFrame({"client": 0, "site": hosts, "ts": calls})
    tunnel = pd.DataFrame({"client": 1, "site": hosts + 1, "ts": calls})
    tunnel["label"] = [hashlib.sha1(b"%d" % number).hexdigest() for number in range(len(calls))]
    return pd.concat([visits, beacon, tunnel], ignore_index=True)


def write_logs(visits: pd.DataFrame, folder) -> None:
    def address(first: int, number: pd.Series) -> pd.Series:
        return number.map(lambda n: f"{first}.{n // 62_500}.{n // 250 % 250}.{1 + n % 250}")

    folder.mkdir()
    rows = pd.DataFrame({"ts": visits.ts + 1.77e9, "uid": "C" + visits.index.astype(str)})
    rows["id.orig_h"], rows["id.orig_p"] = address(10, visits.client), 1024 + visits.index % 60_000
    server, name = address(23, visits.site), ".site" + visits.site.astype(str) + ".com"
    lookups = {"id.resp_h": "10.9.9.9", "id.resp_p": 53, "answers": server}
    lookups["query"] = visits.label.fillna("www") + name
    flows = {"id.resp_h": server, "id.resp_p": 443, "conn_state": "SF"}
    flows |= {"duration": 1, "orig_bytes": 500, "resp_bytes": 2_000}
    rows.assign(**lookups).to_json(folder / "dns.json", orient="records", lines=True)
    rows.assign(**flows)[visits.label.isna()].to_json(
        folder / "conn.json", orient="records", lines=True
    )


def scaling(bench: Workbench) -> None:
    for hosts in (10_000, 100_000):
        write_logs(month_of_visits(hosts), folder := bench.folder / f"{hosts} hosts")
        times = timed(bench, folder.name, folder)
        blamed = sorted(own["host"] for own in incidents(bench, folder.name))
        print(f"{folder.name}: {times}; blamed {json.dumps(blamed)}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (captures, demo, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for title in parser.parse_args().only:
        with workbench() as workplace:
            parts[title](workplace)
