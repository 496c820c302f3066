"""Reading a label column as `benign`, a threat type, or unknown."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable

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
    """Return SQL for the label, and its counts."""
    cell = raw.cells[column]
    values = raw.fetch(
        f"{cell}, count(*), min(row)",
        f"WHERE {cell} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MAX_LABELS + 1}",
    )
    rows = {value: row for value, _, row in values}
    labels = interpret(
        list(rows),
        options,
        threat_types,
        lambda value, cause: raw.error(column, rows[value], value, cause),
    )
    counts: Counter[str] = Counter()
    for value, count, _ in values:
        if value in labels:
            counts[labels[value]] += count
    cases = " ".join(f"WHEN {literal(old)} THEN {literal(new)}" for old, new in labels.items())
    return f"CASE {cell} {cases} END" if cases else "NULL::VARCHAR", counts


def interpret(
    values: list[str],
    options: LoadOptions,
    threat_types: list[str],
    refusal: Callable[[str, str], InputError],
) -> dict[str, str]:
    """Map the values, commonest first, that are labels. New types join `threat_types`."""
    if len(values) > MAX_LABELS:
        raise refusal(
            values[-1],
            f"and over {MAX_LABELS:,} other values, so it is no label. Name the right one, or "
            "leave this one out with --ignore.",
        )
    said_benign, said_unknown = set(map(_key, options.benign)), set(map(_key, options.unknown))
    benign = said_benign | (_BENIGN_WORDS | (set() if said_benign else _NO)) - said_unknown
    unknown = (said_unknown | _UNKNOWN) - benign
    keys = {value: _key(value) for value in values if _key(value) not in unknown}
    distinct = set(keys.values())
    for value, key in keys.items():
        if key not in benign and not said_benign and _is_ambiguous(key, distinct):
            raise refusal(
                value,
                f"and its values ({', '.join(sorted(distinct)[:8])}) do not say which is benign. "
                "Name it with --benign VALUE, and any that means no label with --unknown VALUE.",
            )
    return {
        value: BENIGN if key in benign else _threat_type(value, threat_types)
        for value, key in keys.items()
    }


def _key(value: str) -> str:
    """Return one spelling for values that agree: `1.0` and `+1`, `Fraud.` and `fraud`."""
    key = _tidy(value).casefold()
    return f"{float(key):.15g}" if _is_number(key) else key


def _tidy(value: str) -> str:
    visible = re.sub(r"\x1b\[[\d;]*m|\x00", "", value)  # terminal colours, and padding
    return unicodedata.normalize("NFKC", visible).strip().rstrip(".")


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
        name = _tidy(value)
    for known in threat_types:
        if _key(known) == _key(name):
            return known
    threat_types.append(name)
    return name
