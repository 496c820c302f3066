"""Whole commands, start-up included."""

import statistics

from benchmarks.workbench import COMMAND, seconds, workbench
from graphwarden.server.jars import fetch
from graphwarden.server.settings import Stack

if __name__ == "__main__":
    fetch(Stack().lock)
    with workbench(started=False) as bench:
        # An empty cache makes the first demo compile its kernels, as a new user's does.
        bench.environment["NUMBA_CACHE_DIR"] = str(bench.folder / "numba")
        print(f"demo, first time: {seconds(bench.graphwarden, 'demo'):.1f} s")
        print(f"demo, again: {seconds(bench.graphwarden, 'demo'):.1f} s")
        top = "MATCH (e:Flagged) RETURN e.entityId ORDER BY e.threatScore DESC LIMIT 10"
        for arguments in (["--help"], ["query", top], ["runs"], ["db", "status"]):
            timings = [seconds(bench.process, COMMAND, *arguments) for _ in range(5)]
            print(f"{arguments[0]}: {statistics.median(timings):.2f} s, worst {max(timings):.2f} s")
