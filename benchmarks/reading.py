"""Rows a second and peak memory of `load --dry-run` on ten million generated transfers."""

import os
import subprocess
import sys
import time

from benchmarks.workbench import COMMAND, workbench

ROWS = 10_000_000
GENERATE = f"""
import sys, duckdb
duckdb.sql('''
    SELECT 'a' || hash(i) % 1000000 AS source, 'a' || hash(i + {ROWS}) % 1000000 AS target,
           TIMESTAMP '2024-01-01' + to_seconds(i) AS time, hash(i, 1) % 100000 / 100 AS amount,
           ['web', 'app', 'branch'][1 + i % 3] AS channel,
           if(i % 1000 = 0, 'fraud', 'benign') AS label
    FROM range({ROWS}) rows(i)
''').query('transfers', f"COPY transfers TO '{{sys.argv[1]}}'")
"""

if __name__ == "__main__":
    with workbench() as bench:
        for suffix in ("csv", "parquet", "jsonl"):
            path = bench.folder / f"transfers.{suffix}"
            # In another process: a child's peak memory starts from its parent's.
            bench.process(sys.executable, "-c", GENERATE, path)
            start = time.perf_counter()
            command = [COMMAND, "load", path, "--dataset", "d", "--dry-run"]
            process = subprocess.Popen(command, env=bench.environment, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            rate = ROWS / (time.perf_counter() - start)
            print(f"{suffix}: {rate:,.0f} rows/s, {usage.ru_maxrss / 1e6:.2f} GB, status {status}")
            path.unlink()
