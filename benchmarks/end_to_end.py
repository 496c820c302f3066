"""`run`, and a night's `load` and `predict`, beside the same commands of an earlier commit."""

import argparse
import compileall
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.scale import simulate
from benchmarks.workbench import Workbench, workbench

WARM_UP_ENTITIES = 12_000


def check_out(commit: str, folder: Path) -> Path:
    """Unpack a commit, to be run with the libraries that are installed."""
    archive = folder / "commit.tar"
    subprocess.run(["git", "archive", "--output", archive, commit], check=True)
    shutil.unpack_archive(archive, folder / "code")
    compileall.compile_dir(folder / "code", quiet=1)
    return folder / "code"


def run(bench: Workbench, files: Path, name: str) -> tuple[float, float, str]:
    tables = files / "events.csv", "--nodes", files / "accounts.csv"
    return bench.measured("run", *tables, "--dataset", name, "--json")


def day_and_night(bench: Workbench, files: Path) -> dict[str, float]:
    dataset = "--dataset", files.name
    whole, peak, _ = run(bench, files, files.name)
    night = bench.measured("load", files / "more.csv", *dataset)[0]
    night += bench.measured("predict", *dataset)[0]
    figures = {"run seconds": whole, "peak GB": peak, "night seconds": night}
    for trained in bench.graphwarden("runs", *dataset):
        metrics = trained["metrics"]
        for figure in {"auprc", "recallAt10"} & set(metrics):
            figures[f"{trained['task']} {figure}"] = metrics[figure]
    return figures | {"night's share": night / whole}


def measure(code: Path | None, warm_up: Path, sizes: list[Path]) -> list[dict[str, float]]:
    """Each version has a server of its own, on which a first run compiles everything."""
    with workbench(started=False) as bench:
        if code:
            bench.environment["PYTHONPATH"] = str(code)
        run(bench, warm_up, "warm-up")
        return [day_and_night(bench, files) for files in sizes]


def simulated(folder: Path, entities: int, seed: int) -> Path:
    (files := folder / f"{entities}-{seed}").mkdir()
    simulate(files, entities, seed=seed)
    return files


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, nargs="+", default=[12_000, 200_000])
    parser.add_argument("--against", default="811782b", help="a commit, or `none`")
    parser.add_argument("--seed", type=int, default=2)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        warm_up = simulated(folder, WARM_UP_ENTITIES, given.seed + 1)
        sizes = [simulated(folder, entities, given.seed) for entities in given.entities]
        versions: dict[str, Path | None] = {"now": None}
        if given.against != "none":
            versions[given.against] = check_out(given.against, folder)
        for version, code in versions.items():
            for entities, figures in zip(
                given.entities, measure(code, warm_up, sizes), strict=True
            ):
                shown = ", ".join(f"{figure} {value:.3g}" for figure, value in figures.items())
                print(f"{version}, {10 * entities:,} events: {shown}", flush=True)
