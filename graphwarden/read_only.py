"""Refusing a user's query that would change something, or make the server fetch something.

A read transaction only protects the graph. It still allows LOAD CSV, TERMINATE TRANSACTIONS, and
every procedure that declares the mode READ, as `gds.graph.export` and `apoc.load.json` do. So the
server plans the query first, and a procedure or plugin function must be one that is known to read.
The plan leaves out subqueries inside expressions, so the query's tokens are checked as well.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import neo4j
from neo4j.exceptions import ClientError

from cypher.client import Client, describe
from cypher.errors import InputError
from cypher.text import query

_READERS = re.compile(
    r"""
    db\.(labels|propertyKeys|relationshipTypes|info|ping|awaitIndex(es)?|schema\.\w+)
    | db\.stats\.(retrieve\w*|status) | db\.index\.\w+\.(query|list|await)\w+ | db\.cdc\.\w+
    | dbms\.(components|info|list\w+|queryJmx|showCurrentUser|upgradeStatus)
    | dbms\.(cluster\.)?routing\.getRoutingTable | dbms\.cluster\.overview | tx\.[gs]etMetaData
    | gds\.(\w+\.)*(stream\w*|stats|estimate|list|listProgress|exists|triangles|sysInfo|userLog)
    | gds\.(version|isLicensed|license\.state|memory\.summary|systemMonitor)
    | gds\.(util|similarity|(alpha\.)?linkprediction|alpha\.ml)\.\w+
    | apoc\.(version|help|any\.\w+|label\.exists|schema\.(nodes|relationships|\w+\.\w+Exists))
    | apoc\.(agg|algo|bitwise|coll|date|diff|hashing|json|map|math|meta|neighbors|number|path
             |scoring|stats|temporal|text)\.[\w.]+
    | apoc\.convert\.(to|from|get)\w+ | apoc\.util\.(md5|sha\d+|validate\w*|(de)?compress)
    | apoc\.(node|rel)\.[\w.]+ | apoc\.nodes\.(connected|cycles|get|group|isDense|rels)
    | apoc\.create\.(v[NR]\w+|virtual[\w.]+|uuid\w*)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_UNICODE_ESCAPE = re.compile(r"\\\\|\\u([0-9a-fA-F]{4})")
_TOKEN = re.compile(
    r"""//[^\r\n]*|/\*.*?\*/|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?:`[^`]*`)+|\$?\w+|\S""",
    re.DOTALL,
)
_OPTIONS = re.compile(r"(cypher( \d+)?( \w+ = \w+)* |explain |profile )*")
_POSITION = re.compile(r"line (\d+)(, column \d+ \(offset: )(\d+)")
_EXPLAIN = "EXPLAIN\n"

WRITES, _FETCHES = "writes", "makes the server read a file or an address"
_OPERATORS = {"LoadCSV": _FETCHES, "TerminateTransactions": "ends transactions"}


def refusal(cause: str) -> InputError:
    return InputError(f"This query {cause}. Add --write to allow that.")


def require_read_only(client: Client, cypher: str, parameters: Mapping[str, Any]) -> None:
    """Raise InputError unless the query only reads. Nothing of it is run."""
    tokens = _tokens(cypher)
    words = " ".join(token.lower() for token in tokens if token[0] not in "'\"") + " "
    options = _OPTIONS.match(words)
    assert options
    if re.match(r"\s*explain\s", cypher, re.IGNORECASE):
        return
    summary = _plan(client, _without_profile(cypher) if "profile " in options[0] else cypher)
    operators = list(_operators(summary.plan))
    called = _called(tokens)
    for name, details in operators:
        if name in _OPERATORS:
            raise refusal(_OPERATORS[name])
        if name == "ProcedureCall":
            called.append(details.partition("(")[0])
    if re.search(r"(?<![.:] )\bload csv (from|with) ", words):
        raise refusal(_FETCHES)
    _require_readers(client, called)
    # An estimate runs the Cypher that it is given as a projection.
    if any(name.endswith(".estimate") for name in called) and re.search(
        r"nodequery|project \. `?cypher", f"{' '.join(tokens)} {parameters}", re.IGNORECASE
    ):
        raise refusal("hands Cypher of its own to GDS, which may do more than read")
    # The server calls every command and procedure of the DBMS a change of the schema.
    only_shows = words.startswith("show ", options.end()) or any(
        name == "ProcedureCall" for name, _ in operators
    )
    if summary.query_type != "r" and not (summary.query_type == "s" and only_shows):
        raise refusal(WRITES)


def _plan(client: Client, cypher: str) -> neo4j.ResultSummary:
    try:
        with client.session(write=False) as session:
            return session.run(client.tagged(_EXPLAIN + cypher)).consume()
    except ClientError as error:
        if not (error.code or "").endswith("SyntaxError"):
            raise
        cause = _POSITION.sub(
            lambda at: f"line {int(at[1]) - 1}{at[2]}{int(at[3]) - len(_EXPLAIN)}", describe(error)
        )
        raise InputError(f"Neo4j refused the query: {cause}") from error


def _operators(plan: Mapping[str, Any] | None) -> Iterator[tuple[str, str]]:
    """Yield the name and the details of each step of a plan."""
    if plan:
        yield plan["operatorType"].partition("@")[0], plan["args"].get("Details", "")
        for child in plan.get("children", []):
            yield from _operators(child)


def _require_readers(client: Client, called: list[str]) -> None:
    if unknown := [name for name in called if not _READERS.fullmatch(name)]:
        (built_in,) = client.read(query("server/built_in_functions"))
        for name in unknown:
            if name.lower() not in built_in["names"]:
                raise refusal(f"calls {name}, which may do more than read")


def _tokens(cypher: str) -> list[str]:
    """Split a query as the server does, which expands \\uXXXX first. Comments are dropped."""
    text = _UNICODE_ESCAPE.sub(lambda at: chr(int(at[1], 16)) if at[1] else at[0], cypher)
    return [token for token in _TOKEN.findall(text) if not token.startswith(("//", "/*"))]


def _called(tokens: list[str]) -> list[str]:
    """Return the procedures, and the functions with a namespace, which every plugin's have."""
    names = []
    for end in (place for place, token in enumerate(tokens) if token == "("):
        start = end - 1
        while start >= 2 and tokens[start - 1] == ".":
            start -= 2
        is_procedure = start >= 1 and tokens[start - 1].lower() == "call"
        parts = [token.strip("`") for token in tokens[max(start, 0) : end : 2]]
        if parts and parts[-1].isidentifier() and (len(parts) > 1 or is_procedure):
            names.append(".".join(parts))
    return names


def _without_profile(cypher: str) -> str:
    """EXPLAIN and PROFILE exclude each other."""
    for token in _TOKEN.finditer(cypher):
        if token[0].lower() == "profile":
            return cypher[: token.start()] + " " * len(token[0]) + cypher[token.end() :]
    return cypher
