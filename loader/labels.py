"""Reading a label column as `benign`, a threat type, or unknown, and asking where it is unclear."""

from collections import Counter
from collections.abc import Callable, Mapping

from cypher import labels as words
from cypher.dataset import Dataset
from cypher.errors import InputError
from cypher.labels import BENIGN, THREAT, spelling
from loader.checked import CheckedTable
from loader.options import LoadOptions
from loader.raw import RawTable, literal

MAX_LABELS = 1_000

Refusal = Callable[[str, str], InputError]  # from the value at fault, and the cause

# Where `--benign` names the opposite of one of these words, as in a valid alert, it is a threat.
_OPPOSITES = {
    "valid": {"invalid"},
    "approved": {"rejected", "declined", "denied"},
    "negative": {"positive"},
}
_DAY_MICROSECONDS = 86_400_000_000
_FAR_COMMONER = 3


def label_sql(
    raw: RawTable, column: str, options: LoadOptions, threat_types: list[str]
) -> tuple[str, Counter[str]]:
    """Return SQL for the label, and its counts."""
    cell = raw.cells[column]
    values = raw.fetch(
        f"{cell}, count(*), min(row)",
        f"WHERE {cell} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MAX_LABELS + 1}",
    )
    first_rows = {value: row for value, _, row in values}
    sizes = {value: count for value, count, _ in values}

    def refusal(value: str, cause: str) -> InputError:
        return raw.error(column, first_rows[value], value, cause)

    known_types = list(threat_types)
    labels = interpret(list(sizes), options, threat_types, refusal)
    # A known format's own label column holds nothing but benign values and attacks.
    if column not in raw.layout.roles.values() or raw.layout.is_plain:
        ((rows,),) = raw.fetch("count(*)")
        require_benign_value(labels, sizes, rows, options, known_types, refusal)
    counts: Counter[str] = Counter()
    for value, label in labels.items():
        counts[label] += sizes[value]
    cases = " ".join(f"WHEN {literal(old)} THEN {literal(new)}" for old, new in labels.items())
    return f"CASE {cell} {cases} END" if cases else "NULL::VARCHAR", counts


def labels_by_their_times(
    raw: RawTable, checked: CheckedTable, dataset: Dataset, time: str, label_time: str
) -> dict[str, str]:
    """Check the events' label times. A lone `chargeback_date` or the like gives the label too."""
    column = checked.roles["label time"]
    slack = _DAY_MICROSECONDS if dataset.is_dated else 0  # a date stands for its midnight
    cause = "which is before its event. Check the column, and the order of day and month."
    raw.refuse_any(column, f"{label_time} + {slack} < {time}", cause)
    if "label" in checked.roles or not words.sounds_hostile(spelling(column)):
        return {}
    types = dataset.threat_types
    name = types[0] if len(types) == 1 else _threat_type(THREAT, types)
    ((checked.labels[name],),) = raw.fetch(f"count({raw.cells[column]})")
    return {"label": f"CASE WHEN {raw.cells[column]} NOTNULL THEN {literal(name)} END"}


def interpret(
    values: list[str], options: LoadOptions, threat_types: list[str], refusal: Refusal
) -> dict[str, str]:
    """Map the values, commonest first, that are labels. New types join `threat_types`."""
    if len(values) > MAX_LABELS:
        raise refusal(
            values[-1],
            f"and over {MAX_LABELS:,} other values, so it is no label. Name the right one, or "
            "leave this one out with --ignore.",
        )
    said_benign = set(map(spelling, options.benign))
    said_unknown = set(map(spelling, options.unknown))
    overruled = {word for word, opposites in _OPPOSITES.items() if opposites & said_benign}
    usual = (words.BENIGN_WORDS - overruled) if said_benign else (words.BENIGN_WORDS | words.NO)
    benign = said_benign | (usual - said_unknown)
    unknown = (said_unknown | words.UNKNOWN_WORDS) - benign
    spelt = {value: spelling(value) for value in values if spelling(value) not in unknown}
    distinct = set(spelt.values())
    for value, word in spelt.items():
        if word not in benign and _is_ambiguous(word, distinct, bool(said_benign)):
            raise refusal(value, _which_is_benign(distinct))
    return {
        value: BENIGN if word in benign else _threat_type(value, threat_types)
        for value, word in spelt.items()
    }


def require_benign_value(
    labels: Mapping[str, str],
    sizes: Mapping[str, int],
    rows: int,
    options: LoadOptions,
    known_types: list[str],
    refusal: Refusal,
) -> None:
    """Refuse a table whose benign value we may be about to take for a threat, such as `settled`.

    `labels` is from `interpret`, and `sizes` counts each value. A list of plain threats passes.
    """
    if options.benign or BENIGN in labels.values():
        return
    strange = [
        value
        for value, label in labels.items()
        if label not in known_types and not words.sounds_hostile(spelling(value))
    ]
    threats, doubtful = (sum(sizes[value] for value in values) for values in (labels, strange))
    plain = threats - doubtful
    if strange and (2 * threats > rows or 0 < _FAR_COMMONER * plain < doubtful):
        cause = _which_is_benign(set(map(spelling, labels)))
        raise refusal(strange[0], f"{cause} If all are threats, say --benign benign.")


def _which_is_benign(distinct: set[str]) -> str:
    return (
        f"and its values ({', '.join(sorted(distinct)[:8])}) do not say which is benign. "
        "Name it with --benign VALUE, and any that means no label with --unknown VALUE."
    )


def _is_ambiguous(word: str, distinct: set[str], is_benign_named: bool) -> bool:
    if is_benign_named:
        return word == "none"
    if words.is_number(word):
        return word != "1" and not ("0" in distinct and word.isdecimal())
    return word.startswith(words.NEGATIONS)


def _threat_type(value: str, threat_types: list[str]) -> str:
    word = spelling(value)
    # No type may be a word that `stored_meaning` would read as something else.
    if word == "-1" or words.stored_meaning(value, [word]) != word:
        name = THREAT
    elif words.is_number(word):
        name = f"{THREAT} {word}"
    else:
        name = words.tidied(value)
    for known in threat_types:
        if spelling(known) == spelling(name):
            return known
    threat_types.append(name)
    return name
