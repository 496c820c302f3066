"""The Python interface can do all that the commands do with a dataset."""

import inspect
from dataclasses import fields

import pytest

from cypher.errors import InputError
from gnn.options import TASKS, TrainOptions
from graphwarden.api import Graphwarden
from graphwarden.cli import parser
from loader.options import AttachOptions, LoadOptions
from tests import graphs

# Flags of the terminal or the connection, and those that Python spells in its own way.
NOT_KEYWORDS = {"command", "json", "env_file", "batch_size", "timeout", "version", "yes"}
SPELLED = {"files": "events", "id": "entity", "param": "parameters"}


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("demo", [TrainOptions]),
        ("run --dataset d", [LoadOptions, TrainOptions]),
        ("load --dataset d", [LoadOptions]),
        ("attach", [AttachOptions]),
        *((f"train {task} --dataset d", [TrainOptions]) for task in TASKS),
        *(
            (f"{verb} --dataset d", [])
            for verb in ("features", "predict", "drop", "imports", "runs")
        ),
        *((f"{verb} x --dataset d", []) for verb in ("explain", "label", "export")),
        ("query x", []),
        ("db migrate", []),
    ],
)
def test_every_flag_is_a_keyword(command, options):
    given = vars(parser.build().parse_args(command.split()))
    method = getattr(Graphwarden, given["command"].removeprefix("db_"))
    keywords = {*inspect.signature(method).parameters}
    keywords |= {option.name for kind in options for option in fields(kind)}
    assert {SPELLED.get(flag, flag) for flag in given.keys() - NOT_KEYWORDS} <= keywords


def test_a_dry_run_from_python_writes_nothing(gw, client, name):
    transfers = graphs.bank_tables()[0][:50]
    result = gw.load(transfers, dataset=name, dry_run=True)
    assert (result["dryRun"], result["events"]) == (True, 50)
    client.write("CREATE (:DryNote {id: 1})-[:DRY_CITES]->(:DryNote {id: 2})")
    try:
        assert "DryNote" in gw.attach()["suggestion"]
        attached = gw.attach(name, node="DryNote:id", relationship="DRY_CITES", dry_run=True)
        assert (attached["dryRun"], attached["newEntities"]) == (True, 2)
    finally:
        client.write("MATCH (n:DryNote) DETACH DELETE n")
    assert graphs.everything(client, name) == {}
    assert gw.migrate(dry_run=True) == {"pending": {}}


def test_a_wrong_device_is_refused_before_anything_is_loaded(gw, client, name):
    with pytest.raises(InputError, match="--device tpu"):
        gw.run(graphs.bank_tables()[0], dataset=name, device="tpu")
    assert graphs.everything(client, name) == {}
