"""Every command on the demo, start-up included, beside the same verb in a running Python."""

import time
from functools import partial

import graphwarden
from benchmarks.workbench import COMMAND, Workbench, seconds, workbench
from graphwarden.server.jars import fetch
from graphwarden.server.settings import Stack

DEMO, COUNT = ("--dataset", "demo"), "MATCH (e:Flagged) RETURN count(e)"


def verbs(bench: Workbench, gw) -> list[tuple[tuple, partial | None]]:
    host, page = gw.report("top_threats", "demo").entityId[0], bench.folder / "page.html"
    link = gw.query("MATCH (s)-[:PREDICTED_LINK]->(t) RETURN s.entityId, t.entityId LIMIT 1").iloc[
        0
    ]
    on_demo = partial(partial, dataset="demo")
    return [
        (("--help",), None),
        (("query", COUNT), partial(gw.query, COUNT)),
        (("runs",), partial(gw.runs)),
        (("db", "status"), partial(gw.status)),
        (("report", "top_threats", *DEMO), on_demo(gw.report, "top_threats")),
        (("report", "--html", page, *DEMO), on_demo(gw.html, page)),
        (("alerts", "--dry-run", *DEMO), on_demo(gw.alerts, dry_run=True)),
        (("explain", host, *DEMO), on_demo(gw.explain, host)),
        (("explain", *link, *DEMO), on_demo(gw.explain, *link)),
        (("label", host, "unknown", *DEMO), on_demo(gw.label, host, "unknown")),
        (("features", *DEMO), on_demo(gw.features)),
        *(
            (("train", task, *DEMO), on_demo(gw.train, task))
            for task in ("nodes", "anomalies", "links")
        ),
        (("predict", *DEMO), on_demo(gw.predict)),
    ]


if __name__ == "__main__":
    fetch(Stack().lock)
    with workbench(started=False) as bench:
        # An empty cache makes the first demo compile its kernels, as a new user's does.
        bench.environment["NUMBA_CACHE_DIR"] = str(bench.folder / "numba")
        print(f"demo, first time: {seconds(bench.graphwarden, 'demo'):.1f} s")
        print(f"demo, again: {seconds(bench.graphwarden, 'demo'):.1f} s")
        address, start = bench.server.address(), time.perf_counter()
        with graphwarden.connect(address.uri, address.username, address.password) as gw:
            print(f"import and connect: {time.perf_counter() - start:.2f} s")
            for arguments, call in verbs(bench, gw):
                command = [seconds(bench.process, COMMAND, *arguments) for _ in "12"]
                python = [seconds(call) for _ in "12"] if call else []
                shown = (", then ".join(f"{own:.2f}" for own in way) for way in (command, python))
                print(" ".join(map(str, arguments)), *shown, sep=" | ", flush=True)
        dump = bench.folder / "demo.dump"
        for arguments in (
            ("export", bench.folder / "export", *DEMO),
            ("db", "dump", dump),
            ("db", "restore", dump, "--yes"),
            ("drop", *DEMO, "--yes"),
        ):
            print(*arguments[:2], f"| {seconds(bench.graphwarden, *arguments):.2f}", flush=True)
