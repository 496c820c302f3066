"""Connecting, `query`, and the rules that every command follows."""

import json
import re
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from cypher.client import Address
from graphwarden.connection import named_server, usual_browser_url
from tests.conftest import PROCESS, write_env_file
from tests.marks import slow_after


def test_help_imports_nothing_heavy():
    code = "import sys, graphwarden.cli.running as m; m.command_line.build(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"neo4j", "numpy", "torch", "rich", "duckdb"} & set(loaded)


@pytest.mark.parametrize("verb", slow_after(1, ["load", "run"]))
def test_a_command_in_its_own_process_prints_one_document(env_file, file, name, address, verb):
    arguments = [verb, file("source,target\na,b\n"), "--dataset", name, "--json"]
    done = subprocess.run(
        [*PROCESS, *arguments, "--env-file", env_file], capture_output=True, text=True
    )
    document = json.loads(done.stdout)
    assert document.get("load", document)["events"] == 1
    assert done.stderr.startswith(f"Using Neo4j at {address.uri}\n")


@pytest.mark.slow
def test_a_command_that_imports_pyg_ends_without_a_word():
    code = (
        "from graphwarden.cli import commands, main\n"
        "commands.runs = lambda _: (__import__('gnn.pyg'), [])\n"
        "raise SystemExit(main.console())"
    )
    done = subprocess.run([sys.executable, "-c", code, "runs"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_query_is_read_only_unless_asked(cli, name):
    for writing in (
        "CREATE (:Note {dataset: $name})",
        "CREATE INDEX FOR (n:Note) ON (n.dataset)",
        "CALL () { CREATE (:Note {dataset: $name}) } IN TRANSACTIONS",
        "CREATE USER intruder SET PASSWORD 'long enough'",
    ):
        assert "--write" in cli("query", writing, "--param", f"name={name}").refusal
    parameter = ["--param", f"name={name}"]
    assert cli("query", "CREATE (:Note {dataset: $name})", "--write", *parameter).code == 0
    count = "MATCH (n:Note {dataset: $name}) RETURN count(n) AS notes"
    assert cli("query", count, "--json", *parameter).json == [{"notes": 1}]


def test_query_values_become_json(cli, name):
    (row,) = cli(
        "query",
        """CREATE path = (a:Note {n: 1})-[r:NEXT {m: 2}]->(:Note)
        RETURN a, r, path, date('2024-01-02') AS day, duration('PT1H') AS hour, NaN AS missing""",
        *("--write", "--json"),
    ).json
    assert row == {
        **{"a": {"n": 1}, "r": {"m": 2}, "day": "2024-01-02", "hour": "PT1H", "missing": None},
        "path": {"nodes": [{"n": 1}, {}], "relationships": [{"m": 2}]},
    }


def test_data_cannot_drive_the_terminal(cli):
    outcome = cli(
        "query", "RETURN $text AS text, 0.00001 AS small", "--param", "text=\x1b[2J[red]é\n"
    )
    assert outcome.out.splitlines()[1].split() == [r"\x1b[2J[red]é\n", "1e-05"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["query", "RETRUN 1"], "Invalid input 'RETRUN'"),
        (["features", "--dataset", "absent"], "no dataset named 'absent'"),
        (["runs", "--dataset", "absent"], "no dataset named 'absent'"),
        (["load", "absent.csv", "--dataset", "d"], "absent.csv: no such file"),
        (["load", "--dataset", "d"], "Name a file"),
        (["load", "x.csv", "--dataset", " d"], "no space at either end"),
        (["train", "links", "--dataset", "d", "--top", "0"], "--top 0"),
        (["run", "x.csv", "--dataset", "d", "--device", "gpu0"], "--device gpu0"),
    ],
)
def test_bad_input_exits_2_with_one_message(cli, arguments, message):
    assert message in cli(*arguments).refusal


def test_exported_variables_name_the_server_also_through_routing(command, client, monkeypatch):
    address = client.address
    monkeypatch.setenv("NEO4J_URI", address.uri.replace("bolt:", "neo4j:"))
    monkeypatch.setenv("NEO4J_PASSWORD", address.password)
    status = command("db", "status", "--json").json
    assert (status["embedded"], status["passwordFile"], status["uri"][:6]) == (
        False,
        None,
        "neo4j:",
    )


def test_connection_failures_name_the_remedy_and_never_the_password(command, address, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for change, message in [
            ({"username": "nobody", "password": "s3cret-word"}, "NEO4J_PASSWORD"),
            ({"uri": f"bolt://127.0.0.1:{unused.getsockname()[1]}"}, "server is running"),
            ({"uri": address.uri.replace("bolt:", "neo4j+s:")}, "Cannot use neo4j+s:"),
            ({"uri": address.uri.replace("bolt:", "http:")}, "is not a Neo4j address"),
            ({"uri": address.uri.replace("//", "//neo4j:s3cret-word@")}, "not NEO4J_URI"),
        ]:
            login = write_env_file(tmp_path / "env", replace(address, **change))
            outcome = command("query", "RETURN 1", "--env-file", login)
            assert outcome.code > 0
            assert message in outcome.err
            assert "s3cret-word" not in outcome.err
            assert address.password not in outcome.err


def test_auras_credentials_file_stands_alone(file, monkeypatch):
    monkeypatch.setenv("NEO4J_DATABASE", "other")
    uri = "neo4j+s://example.databases.neo4j.io"
    text = (
        f"# Wait 60 seconds\r\nNEO4J_URI={uri}\r\nNEO4J_USERNAME=me\r\nNEO4J_PASSWORD=a${{b}}\r\n"
    )
    address = named_server(file(text, "aura.txt"))
    assert address == Address(uri, "me", "a${b}", None)
    assert usual_browser_url(address) == f"https://browser.neo4j.io/?dbms={uri}"


def test_among_several_datasets_one_must_be_named(cli, load, name, file):
    """The other case needs a server with one dataset, and is in tests/test_releases.py."""
    load("source,target\na,b\n")
    cli("load", file("source,target\na,b\n"), "--dataset", f"{name} too")
    assert f"'{name}', '{name} too'" in cli("imports").refusal


def test_the_demo_leads_with_the_findings_and_runs_gives_the_evaluation(cli, brief_link_training):
    printed = cli("demo").out
    assert printed.splitlines()[1].startswith("Incidents: 20 new") and printed.count("\n") <= 33
    assert "graphwarden db open --dataset demo" in printed and "threat F1" not in printed
    assert "threat F1" in cli("runs", re.search(r"nodes, run (\w+): AUPRC", printed)[1]).out
    assert "no run" in cli("runs", "absent").refusal
