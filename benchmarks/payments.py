"""Card payments with late labels and identifiers, judged blind through the commands."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.serving import BARE, Service, milliseconds, serving
from benchmarks.workbench import SEEDS, Workbench, data, spread, workbench
from loader.payment_simulator import simulate

_WARM_UP = 1_000
WEEK = pd.Timedelta(days=7)
EVENT_SCORES = """MATCH (:Entity {dataset: $name})-[e]->() WHERE e.eventId IS NOT NULL
RETURN collect(e.eventId) AS ids, collect(e.threatScore) AS scores"""
ENTITY_SCORES = """MATCH (e:Entity {dataset: $name}) WHERE e.threatScore IS NOT NULL
RETURN collect(e.entityId) AS ids, collect(e.threatScore) AS scores"""
CLOUDWALK = (
    *("--source", "user_id", "--target", "merchant_id", "--time", "transaction_date"),
    *("--label", "has_cbk", "--identifier", "card_number", "device_id", "--label-delay", "1d"),
)
OWNERS_GRAPH = (
    """UNWIND $clients AS row CREATE (c:Client {id: row.id})
    MERGE (phone:Phone {id: row.phone}) MERGE (email:Email {id: row.email})
    CREATE (c)-[:HAS_PHONE]->(phone), (c)-[:HAS_EMAIL]->(email)
    FOREACH (_ IN CASE WHEN row.label = 'mule' THEN [1] END | SET c:Mule)""",
    "UNWIND $merchants AS id CREATE (:Merchant {id: id})",
    """MATCH (party:Client|Merchant) WITH collect(party) AS parties, collect(party.id) AS ids
    UNWIND $payments AS row
    WITH row, [p IN parties WHERE p.id = row.src][0] AS payer,
         [p IN parties WHERE p.id = row.dst][0] AS payee
    CREATE (payer)-[:PERFORMED]->(:Transaction {id: row.id, amount: row.amount,
      ts: datetime(row.ts), fraud: row.fraud})-[:TO]->(payee)""",
)


def saved(bench: Workbench, table: pd.DataFrame, name: str) -> Path:
    table.to_csv(path := bench.folder / f"{name}.csv", index=False)
    return path


def published(bench: Workbench, name: str, ids: pd.Series, text: str = EVENT_SCORES) -> np.ndarray:
    client = bench.client()
    (row,) = client.read(text, name=name)
    client.close()
    return pd.Series(row["scores"], row["ids"])[ids.astype(str)].to_numpy()


def handbook(bench: Workbench, seeds: list[int]) -> None:
    """Train on six weeks, wait a week for the labels, and test on the next."""
    payments = pd.read_csv(data("cards/handbook.csv.xz"), parse_dates=["TX_DATETIME"])
    payments = payments.drop(columns="TX_FRAUD_SCENARIO")
    start, day = pd.Timestamp("2018-05-13"), payments.TX_DATETIME.dt.floor("D")
    frauds = payments[(payments.TX_FRAUD == 1) & (day >= start - WEEK)]
    first_fraud = payments.CUSTOMER_ID.map(day.groupby(frauds.CUSTOMER_ID).min())
    test = payments[
        day.between(start + WEEK, start + 2 * WEEK, "left") & ~(first_fraud < day - WEEK)
    ]
    hidden = payments.assign(TX_FRAUD=payments.TX_FRAUD.where(day < start + WEEK).astype("Int8"))

    flags = ("--source", "CUSTOMER_ID", "--target", "TERMINAL_ID", "--time", "TX_DATETIME")
    flags += ("--label", "TX_FRAUD", "--label-delay", "7d", "--dataset", "handbook")
    bench.graphwarden("load", saved(bench, hidden[day < start], "early"), *flags)
    runs = []
    for seed in seeds:
        training = ["train", "events", "--dataset", "handbook", "--seed", seed, "--json"]
        seconds, gigabytes, output = bench.measured(*training, *["--no-publish"] * bool(runs))
        runs.append(json.loads(output)["runId"])
        if len(runs) == 1:
            print(f"Handbook: trained and published in {seconds:.1f} s, {gigabytes:.1f} GB")
    bench.graphwarden("load", saved(bench, hidden[day >= start], "late"), *flags)
    figures = []
    for run in runs:
        bench.graphwarden("predict", "--dataset", "handbook", "--run", run)
        scores = published(bench, "handbook", test.TRANSACTION_ID)
        figures.append([f(test.TX_FRAUD, scores) for f in (average_precision_score, roc_auc_score)])
    auprc, roc_auc = map(spread, zip(*figures, strict=True))
    print(f"Handbook, {len(test):,} payments: AUPRC {auprc}, ROC-AUC {roc_auc}")


def cloudwalk(bench: Workbench, seeds: list[int]) -> None:
    """The labels of the last quarter by time are hidden."""
    payments = _cloudwalk()
    is_test = np.arange(len(payments)) >= 0.75 * len(payments)
    hidden = payments.assign(has_cbk=payments.has_cbk.astype(object).mask(is_test))
    bench.graphwarden("load", saved(bench, hidden, "cards"), "--dataset", "cards", *CLOUDWALK)
    test, figures = payments[is_test], []
    for seed in seeds:
        bench.graphwarden("train", "events", "--dataset", "cards", "--seed", seed, "--force")
        scores = published(bench, "cards", test.transaction_id)
        figures.append(average_precision_score(test.has_cbk, scores))
    print(f"CloudWalk: AUPRC {spread(figures)}")


def ffsd(bench: Workbench, seeds: list[int]) -> None:
    """A random 30% of the labels are hidden."""
    payments = pd.read_csv(data("cards/S-FFSD.csv.gz")).rename_axis("eventId").reset_index()
    test = payments[payments.Labels != 2].sample(frac=0.3, random_state=0)
    payments.loc[test.index, "Labels"] = 2
    flags = ("--dataset", "ffsd", "--label", "Labels", "--unknown", "2")
    bench.graphwarden("load", saved(bench, payments, "ffsd"), *flags)
    figures = []
    for seed in seeds:
        training = ("--dataset", "ffsd", "--split", "random", "--seed", seed, "--force")
        bench.graphwarden("train", "events", *training)
        scores = published(bench, "ffsd", test.eventId)
        figures.append(average_precision_score(test.Labels, scores))
    print(f"S-FFSD: AUPRC {spread(figures)}")


def mules(bench: Workbench, seeds: list[int], folder: Path) -> None:
    """The mules that start from day 24 on are to be found among the unmarked clients."""
    clients = pd.read_csv(folder / "clients.csv.gz", dtype={"id": str})
    payments = pd.read_csv(folder / "payments.csv.gz", dtype={"src": str, "dst": str})
    clients["label"] = np.where((clients.bad == 1) & (clients.start < 24), "mule", "")
    payments["fraud"] = payments.fraud.astype(object).where(payments.t < 24, None)
    test = clients[clients.label == ""]
    clients, payments = clients.drop(columns=["bad", "start"]), payments.drop(columns="t")

    files = (saved(bench, payments, "payments"), "--nodes", saved(bench, clients, "clients"))
    flags = ("--source", "src", "--target", "dst", "--time", "ts", "--label", "fraud")
    bench.graphwarden("load", *files, "--dataset", "flat", *flags, "--identifier", "phone", "email")
    client = bench.client()
    tables = {"clients": clients.to_dict("records"), "payments": payments.to_dict("records")}
    for statement in OWNERS_GRAPH:
        client.write(statement, merchants=sorted({*payments.dst} - {*clients.id}), **tables)
    client.close()
    kinds = (f"{kind}:id" for kind in ("Client", "Merchant", "Transaction", "Phone", "Email"))
    bench.graphwarden(
        *("attach", "--dataset", "attached", "--node", *kinds, "--time", "ts", "--label", "fraud"),
        *("--relationship", "PERFORMED", "TO", "HAS_PHONE", "HAS_EMAIL", "--threat-label", "Mule"),
    )
    for name in ("flat", "attached"):
        figures = []
        for seed in seeds:
            bench.graphwarden("train", "nodes", "--dataset", name, "--seed", seed, "--force")
            scores = published(bench, name, test.id, ENTITY_SCORES)
            figures.append(average_precision_score(test.bad, scores))
        print(f"The {test.bad.sum()} late mules, {name}: AUPRC {spread(figures)}")


def service(bench: Workbench) -> None:
    """Send a simulated month's last payments one by one, and compare with `predict`."""
    simulate(path := bench.folder / "month.csv", seed=1)
    payments, count = pd.read_csv(path), 4 * _WARM_UP
    early, parts = payments[: -2 * count], (payments[-2 * count : -count], payments[-count:])
    bench.graphwarden(
        *("load", saved(bench, early, "served"), "--dataset", "served", "--label", "chargeback"),
        *("--source", "customer_id", "--target", "merchant_id", "--benign-after", "7d"),
        *("--label-time", "chargeback_time", "--identifier", "card_number", "device_id"),
    )
    for task, part in zip(("events", "nodes"), parts, strict=True):
        bench.graphwarden("train", task, "--dataset", "served", "--force")
        print(f"The service, once it has a model of {task}")
        _serve(bench, part.drop(columns=["chargeback", "chargeback_time"]))


def _serve(bench: Workbench, payments: pd.DataFrame) -> None:
    events = payments.rename(columns={"customer_id": "source", "merchant_id": "target"})
    answers, records = [], events.to_dict("records")
    with serving(bench, "served") as served:
        requests = [Service.request(event) for event in records]
        ours, _ = milliseconds(lambda each: answers.append(served.send(each)), requests, _WARM_UP)
    client = bench.client()
    pairs = [{"name": "served"} | event for event in records]
    bare, _ = milliseconds(lambda pair: client.run_once(BARE, pair, write=True), pairs, _WARM_UP)
    client.write("MATCH ()-[bare:BARE]->() DELETE bare")
    client.close()
    bench.graphwarden("predict", "--dataset", "served")
    scores = [json.loads(answer)["threatScore"] for answer in answers]
    gap = np.abs(published(bench, "served", payments.transaction_id) - scores).max()
    print(f"  {ours:.2f} ms, {ours / bare:.1f} bare commits; off `predict` by {gap:.1e} at most")


def _cloudwalk() -> pd.DataFrame:
    payments = pd.read_csv(data("cards/cloudwalk.csv.gz"), dtype={"device_id": str})
    return payments.sort_values("transaction_date", kind="stable")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (handbook, cloudwalk, ffsd)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="*", choices=[*cases, "service"], default=[*cases, "service"]
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=list(SEEDS))
    parser.add_argument("--mules", type=Path, help="a folder with clients and payments")
    given = parser.parse_args()
    with workbench() as bench:
        for title in given.only:
            service(bench) if title == "service" else cases[title](bench, given.seeds)
        if given.mules:
            mules(bench, given.seeds, given.mules)
