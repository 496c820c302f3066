"""Reading a label column as `benign`, a threat type, or unknown."""

import unicodedata
from collections import Counter

from cypher.dataset import BENIGN
from cypher.errors import InputError
from loader.numbers import MISSING
from loader.options import LoadOptions
from loader.raw import RawTable, literal

MAX_LABELS = 1_000
THREAT = "threat"

_BENIGN_WORDS = {BENIGN, "normal", "legit", "legitimate", "licit", "clean", "good", "ok", "genuine"}
_NO = {"0", "false", "f", "no", "n"}
_YES = {"1", "true", "t", "yes", "y"}
_UNKNOWN = {"", "unknown", "background", "unlabeled", "unlabelled", *MISSING} - {"none"}
# "not fraud" or "none" could be benign or unknown, but is surely no threat type.
_NEGATIONS = ("not ", "not_", "not-", "non-", "non_", "non ", "no ", "no_", "nonfraud", "none")


def label_sql(
    raw: RawTable, column: str, options: LoadOptions, threat_types: list[str]
) -> tuple[str, Counter[str]]:
    """Return SQL for the label, and its counts. New threat types join `threat_types`."""
    cell = raw.cells[column]
    values = raw.fetch(
        f"{cell}, count(*), min(row)",
        f"WHERE {cell} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MAX_LABELS + 1}",
    )
    if len(values) > MAX_LABELS:
        raise InputError(
            f"{raw.file}: column {column!r} has over {MAX_LABELS:,} different values, so it is "
            "no label. Name the right column, or leave this one out with --ignore."
        )
    said_benign, said_unknown = set(map(_key, options.benign)), set(map(_key, options.unknown))
    benign = said_benign | (_BENIGN_WORDS | (set() if said_benign else _NO)) - said_unknown
    unknown = (said_unknown | _UNKNOWN) - benign
    keys = {_key(value) for value, _, _ in values} - unknown
    labels: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for value, count, row in values:
        key = _key(value)
        if key in unknown:
            continue
        if key not in benign and not said_benign and _is_ambiguous(key, keys):
            raise raw.error(
                column,
                row,
                value,
                f"and its values ({', '.join(sorted(keys)[:8])}) do not say which is benign. "
                "Name it with --benign VALUE, and any that means no label with --unknown VALUE.",
            )
        labels[value] = BENIGN if key in benign else _threat_type(value, threat_types)
        counts[labels[value]] += count
    cases = " ".join(f"WHEN {literal(old)} THEN {literal(new)}" for old, new in labels.items())
    return f"CASE {cell} {cases} END" if cases else "NULL::VARCHAR", counts


def _key(value: str) -> str:
    """Return one spelling for values that agree: `1.0` and `+1`, `Fraud.` and `fraud`."""
    key = unicodedata.normalize("NFKC", value).casefold().strip().rstrip(".")
    return f"{float(key):.15g}" if _is_number(key) else key


def _is_number(key: str) -> bool:
    return key.lstrip("+-").replace(".", "", 1).isdecimal() and key[1:2] not in ("+", "-")


def _is_ambiguous(key: str, keys: set[str]) -> bool:
    if _is_number(key):
        return key != "1" and not ("0" in keys and key.isdecimal())
    return key.startswith(_NEGATIONS)


def _threat_type(value: str, threat_types: list[str]) -> str:
    key = _key(value)
    if key in _YES | _NO | {"-1"}:
        name = THREAT
    elif _is_number(key):
        name = f"{THREAT} {key}"
    else:
        name = unicodedata.normalize("NFKC", value).rstrip(".")
    for known in threat_types:
        if _key(known) == _key(name):
            return known
    threat_types.append(name)
    return name
