"""The results of training and of the server's commands, in plain words and small tables."""

from collections.abc import Iterable, Iterator

from graphwarden.cli.data_summaries import Result, load, title
from graphwarden.cli.terminal import table

_FIGURES = {"auprc": "AUPRC", "recallAt10": "recall@10"}


def run(result: Result) -> Iterator[str]:
    yield from load(result["load"])
    for trained in result["tasks"]:
        yield ""
        yield from task(trained)
    if hidden := result.get("unlabelledAttackers"):
        yield ""
        yield (
            f"The simulation left {hidden['planted']} attackers unlabelled. "
            f"{hidden['flagged']} of them are flagged. False alarms: {hidden['falseAlarms']}."
        )
    yield ""
    yield from login(result["server"])


def task(result: Result) -> Iterator[str]:
    if result["status"] == "skipped":
        yield f"Skipped `train {result['task']}`. {result['reason']}"
        return
    metrics = result["metrics"]
    evaluation, predictions = _TASKS[result["task"]]
    yield f"{title(result)}: {result['task']}, run {result['runId']} on {result['device']}"
    yield from _indented(evaluation(metrics))
    figure = metrics["headline"]
    for name, baseline in metrics["baselines"].items():
        if baseline[figure] > metrics[figure]:
            yield f"  A baseline wins here: {name} has the higher {_FIGURES[figure]}."
    for column in metrics.get("giveaways", []):
        yield (
            f"  Column {column!r} alone predicts the label almost perfectly. If it is filled in "
            "after the fact, these figures are false: leave it out with --ignore."
        )
    verb = "Published" if result["status"] == "published" else "Did not publish"
    yield from _indented(["", f"{verb} {predictions(result)}"])
    yield from _indented(table(result["top"]))


def _node_evaluation(metrics: Result) -> Iterator[str]:
    split = "the latest" if metrics["split"] == "time" else "a random"
    yield f"Tested on {split} fifth of the labelled entities ({metrics['examples']['test']:,})."
    if metrics["split"] == "random":
        yield "A random split flatters: expect less on threats that appear later."
    share = metrics["networkShare"]
    models = {f"Graphwarden ({share:.0%} GraphSAGE)": metrics}
    models |= {f"  {name} alone": figures for name, figures in metrics["parts"].items()}
    yield from table(
        [
            {"model": name, "AUPRC": figures["auprc"], "ROC-AUC": figures["rocAuc"]}
            | {
                f"{kind} {heading}": figures["classes"][kind][key]
                for kind in ("threat", "benign")
                for key, heading in (("precision", "P"), ("recall", "R"), ("f1", "F1"))
            }
            for name, figures in (models | metrics["baselines"]).items()
        ]
    )
    yield "P is precision, and R is recall."


def _node_predictions(result: Result) -> str:
    return (
        f"threatScore for {result['scored']:,} entities, and :Flagged for {result['flagged']:,} "
        f"({result['metrics']['threshold']:.2f} and above), {result['flaggedUndecided']:,} of them "
        f"without a label.{' The highest without a label:' if result['top'] else ''}"
    )


def _link_evaluation(metrics: Result) -> Iterator[str]:
    examples = metrics["examples"]
    yield (
        f"Back-tested on the last 15% of events: {examples['newLinks']:,} new links from "
        f"{examples['sources']:,} sources."
    )
    if metrics["withNewcomers"]:
        yield "Known entities rarely gain links here, so first-time sources count too."
    models = {"Graphwarden": metrics} | metrics["baselines"]
    yield from table([{"model": name, "recall@10": m["recallAt10"]} for name, m in models.items()])


def _link_predictions(result: Result) -> str:
    return f"{result['links']:,} PREDICTED_LINK.{' The likeliest:' if result['top'] else ''}"


_TASKS = {
    "nodes": (_node_evaluation, _node_predictions),
    "links": (_link_evaluation, _link_predictions),
}


def runs(results: list[Result]) -> Iterable[str]:
    rows = []
    for result in results:
        metrics = result["metrics"]
        figure = metrics["headline"]
        rows.append(
            {
                "run": result["runId"],
                "dataset": _marked(result["dataset"], result["simulated"]),
                "task": result["task"],
                "status": result["status"],
                "started (UTC)": result["startedAt"][:19].replace("T", " "),
                "figure": _FIGURES[figure],
                "held out": metrics[figure],
                "best baseline": max(other[figure] for other in metrics["baselines"].values()),
            }
        )
    return table(rows) if rows else ["No runs yet."]


def login(server: Result) -> Iterator[str]:
    yield f"Neo4j Browser: {server['browserUrl']}"
    if server["passwordFile"]:
        yield f"Log in as {server['username']}, with the password in {server['passwordFile']}"


def status(result: Result) -> Iterator[str]:
    gds = f"GDS {result['gds']}" if result["gds"] else "no GDS"
    yield f"Neo4j {result['neo4j']}, with {gds}, is running at {result['uri']}"
    yield from login(result)
    if pending := result["pendingMigrations"]:
        yield f"Migrations to apply with `graphwarden db migrate`: {', '.join(pending)}"
    yield from table(
        [
            {
                "dataset": _marked(dataset["name"], dataset["simulated"]),
                "entities": dataset["entities"],
                "unfinished": ", ".join(dataset["unfinished"]) or "-",
            }
            for dataset in result["datasets"]
        ]
    )


def migrations(result: Result) -> list[str]:
    lines = [f"Applied {name}" for name in result.get("applied", [])]
    for name, script in result.get("pending", {}).items():
        lines += [f"// {name}", *script.splitlines(), ""]
    return lines or ["The schema is up to date."]


def _marked(dataset: str, simulated: bool) -> str:
    return f"{dataset} (simulated)" if simulated else dataset


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}".rstrip() for line in lines)
