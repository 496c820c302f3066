"""The one vocabulary of labels: for files, attached graphs, verdicts, the service and Cypher."""

import re
import unicodedata
from collections.abc import Collection

BENIGN, UNKNOWN, THREAT = "benign", "unknown", "threat"

YES, NO = {"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"}
_NEGATED = ("fraud", "fraudulent", "malicious", "attack", "threat", "suspicious", "mule", "spam")
BENIGN_WORDS = {
    *(BENIGN, "normal", "legit", "legitimate", "licit", "clean", "good", "ok", "genuine"),
    *("clear", "cleared", "safe", "harmless", "innocent", "honest", "trusted", "dismissed"),
    *("valid", "approved", "negative", "true negative", "tn"),
    *("false positive", "falsepositive", "fp", "false alarm", "falsealarm", "benign positive"),
    *(f"{no}{word}" for no in ("not ", "not a ", "non ", "non", "no ") for word in _NEGATED),
}
UNKNOWN_WORDS = {
    *("", UNKNOWN, "background", "unlabeled", "unlabelled", "unclassified", "undetermined"),
    *("pending", "open", "unsure", "undecided", "maybe", "inconclusive", "tbd", "unverified"),
    *("unreviewed", "not reviewed", "in review", "under review", "pending review", "in progress"),
    *("investigating", "under investigation", "na", "n/a", "#n/a", "nan", "null", "?"),
}
# These say that something is a threat, and not of which type.
THREAT_WORDS = {"true positive", "truepositive", "tp", "false negative", "positive", "confirmed"}
# "none" or "not sure" could be benign or unknown, but is surely no type of threat.
NEGATIONS = ("not ", "non ", "no ", "none")

SOUNDS_HOSTILE = re.compile(
    r"fraud|threat|attack|malic|malware|suspic|illicit|illegal|launder|mule|scam|phish|spam|"
    r"chargeback|theft|stolen|takeover|compromis|infect|intru|exploit|exfil|infil|inject|abus|"
    r"anomal|abnormal|ransom|trojan|virus|worm|backdoor|botnet|beacon|scan|probe|recon\b|"
    r"reconnai|brute|flood|spoof|tunnel|lateral|hack|ponzi|sanction|blacklist|blocklist|banned|"
    r"\b(bad|evil|bots?|d?dos|c2|c&c|xss|mitm|sar|apt ?\d*)\b"
)


def tidied(value: str) -> str:
    visible = re.sub(r"\x1b\[[\d;]*m|\x00", "", value)  # terminal colours, and padding
    return unicodedata.normalize("NFKC", visible).strip().rstrip(".")


def spelling(value: str) -> str:
    """Return one form for values that agree: `1.0` and `+1`, `False_Positive.` and its words."""
    word = tidied(value).casefold()
    if is_number(word):
        return f"{float(word):.15g}"
    return re.sub(r"[\s_-]+", " ", word).strip()


def is_number(word: str) -> bool:
    return word.lstrip("+-").replace(".", "", 1).isdecimal() and word[1:2] not in ("+", "-")


def sounds_hostile(word: str) -> bool:
    """Whether this spelling plainly names a threat, so that nobody need be asked about it."""
    return word in YES | THREAT_WORDS or bool(SOUNDS_HOSTILE.search(word))


def stored_meaning(value: str, threat_types: Collection[str]) -> str:
    """Read a label that is in the graph, where an analyst may have written it in Cypher.

    Returns `benign`, `unknown`, `threat`, or the spelling of the threat's type. `threat_types`
    are the spellings of the dataset's types, among which may be one such as `non delivery`.
    """
    word = spelling(value)
    if word in BENIGN_WORDS | NO:
        return BENIGN
    if word in UNKNOWN_WORDS or (word.startswith(NEGATIONS) and word not in threat_types):
        return UNKNOWN
    return THREAT if word in YES | THREAT_WORDS else word


def words_for_reports() -> dict[str, list[str]]:
    """Return the words in lower case, as `:Dataset` holds them for queries in plain Cypher."""

    def as_typed(words: set[str]) -> list[str]:
        return sorted({word.replace(" ", joint) for word in words for joint in " _-"})

    return {"benignLabels": as_typed(BENIGN_WORDS | NO), "unknownLabels": as_typed(UNKNOWN_WORDS)}
