"""What the columns of events mean, and which names suggest each meaning."""

import re
from collections.abc import Iterable, Mapping, Sequence

from cypher.errors import InputError

# Each role's columns. An event takes its value from the first of them that it has.
Roles = dict[str, list[str]]

_SOURCE = "sent|send|out|outbound|egress|tx|up|upload|uploaded|source|src|orig|fwd|forward|srctodst"
_TARGET = "received|recv|rcvd|in|inbound|ingress|rx|down|download|downloaded|destination|dest|dst"
_CLIENT = "client|fromclient|toserver|request|req|cs|c2s|src2dst|initiator"
_SERVER = "server|fromserver|toclient|response|reply|sc|s2c|dst2src|responder"
_CURRENCY = "usd|eur|gbp|chf|jpy|cny|inr|cad|aud|btc|eth|wei|cents"
_PAYMENT = "transaction|trans|trx|txn|tx|transfer|payment|purchase|order|paid|sent"


def _bytes(directions: str) -> str:
    return f"({directions})(bytes?|octets)|(bytes?|octets)({directions})"


def _money(noun: str) -> str:
    return f"({_PAYMENT}|{_CURRENCY})?({noun})({_PAYMENT}|(in)?({_CURRENCY}))?"


# Patterns for a name in lower case without its punctuation, the most telling first.
# NetFlow's `in_bytes` are those that the source sent, unlike a firewall's `bytes_in`.
_NAMES = {
    "amount": ("amount|amt", _money("amount|amt"), "value", _money("value")),
    "port": (
        *("respp", "dport", "dp", "destport", "dstport", "l4dstport", "destinationport"),
        "(dst|dest|destination|target|resp|to)(transport|ip)?port(number|num)?|port(dst|dest)|dpt",
        "port",
        "(server|service|remote)port",
    ),
    "sent": (
        *("origbytes", "srcbytes", "sbytes", "ibyt", "inbytes", "bytestoserver", "sbytessum"),
        *("bytessent", "totallengthoffwdpackets?", "totlenfwdpkts"),
        *(f"(?!outbytes)({_bytes(_SOURCE)})", _bytes(_CLIENT)),
    ),
    "received": (
        *("respbytes", "dstbytes", "dbytes", "obyt", "outbytes", "bytestoclient", "rbytessum"),
        *("bytesreceived", "totallengthofbwdpackets?", "totlenbwdpkts"),
        *(f"(?!inbytes)({_bytes(_TARGET + '|resp|bwd|backward|dsttosrc')})", _bytes(_SERVER)),
    ),
    # No other name: a duration in another unit than seconds would misplace its event.
    "duration": ("duration|dur", "(duration|elapsed)(in)?(s|secs?|seconds)"),
    # What some sensors say besides.
    "totalBytes": ("totbytes",),
    "replyPackets": ("total(bwd|backward)packets",),
    "connState": ("connstate",),
    "tcpState": ("state",),
    "sourceResets": ("srstrate",),
    "targetResets": ("rrstrate",),
    "sourceIsLocal": ("localorig",),
    "targetIsLocal": ("localresp",),
}
ROLES = tuple(_NAMES)
MAIN_ROLES = ROLES[:5]
_FLOW_ROLES = ("port", "sent", "received", "connState")
_CATEGORY_ROLES = ("connState", "tcpState", "sourceIsLocal", "targetIsLocal")

_FILLER_WORDS = {"total", "tot", "num", "number", "count", "of", "flow", "network", "input"}
# Beside "amount", these name some other figure than the money that the event moves.
_OTHER_FIGURE_WORDS = {
    *("account", "balance", "limit", "fee", "fees", "tax", "vat", "tip", "discount", "available"),
    *("avg", "average", "mean", "median", "min", "max", "std", "cumulative", "previous", "prev"),
    *("ratio", "rate", "rank", "score", "count", "flag", "type", "currency", "log", "is", "has"),
}


def parse_roles(flags: Iterable[str]) -> Roles:
    """Read items such as `amount=price`. With `amount=`, the role has no column."""
    roles: Roles = {}
    for text in flags:
        written, equals, column = text.partition("=")
        role = next((role for role in ROLES if role.lower() == written.strip().lower()), None)
        if not (equals and role):
            raise InputError(
                f"--role {text}: write ROLE=COLUMN, with one of the roles {', '.join(MAIN_ROLES)}."
            )
        roles.setdefault(role, []).extend([column] if column else [])
    return roles


def role_flags(roles: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the items that `parse_roles` reads."""
    return [f"{role}={column}" for role, columns in roles.items() for column in columns or [""]]


def accepted_uses(role: str) -> tuple[str, ...]:
    """Return the `Column.use` values with which a column can have this role."""
    if role == "port":
        return ("number", "category")
    return ("category",) if role in _CATEGORY_ROLES else ("number",)


def name_rank(role: str, name: str) -> tuple[int, float] | None:
    """Say how well a name suggests the role: lower is better, and None is not at all."""
    parts, patterns = name.split("."), _NAMES[role]
    # A nested key is judged by its last parts too. `event.duration` may be in nanoseconds.
    for depth in range(1 if role == "duration" else len(parts)):
        words = _words(" ".join(parts[depth:]))
        spellings = "".join(words), "".join(word for word in words if word not in _FILLER_WORDS)
        if words == ["port"] and depth:  # such as `source.port`
            break
        if role == "amount" and not depth and _OTHER_FIGURE_WORDS & set(words):
            return None
        for place, pattern in enumerate(patterns):
            if any(re.fullmatch(pattern, spelling) for spelling in spellings):
                return depth, 2 * place + (not re.fullmatch(pattern, spellings[0]))
    if role == "amount" and {"amount", "amt"} & set(_words(name)):
        return 0, 2 * patterns.index("value") - 0.5  # any other amount, before a value
    return None


def suggested_roles(uses: Mapping[str, str]) -> dict[str, list[list[str]]]:
    """Return the columns whose names suggest each role, in groups of equals, the best first.

    `uses` gives the `Column.use` of each column of one table.
    """
    suggested = {}
    for role in ROLES:
        by_rank: dict[tuple[int, float], list[str]] = {}
        for name in sorted(name for name, use in uses.items() if use in accepted_uses(role)):
            if rank := name_rank(role, name):
                by_rank.setdefault(rank, []).append(name)
        if by_rank:
            suggested[role] = [by_rank[rank] for rank in sorted(by_rank)]
    if not suggested.keys() & _FLOW_ROLES:
        suggested.pop("tcpState", None)  # elsewhere a state is a place, or a payment's status
    elif "amount" in suggested and "value" in _words(suggested["amount"][0][0]):
        del suggested["amount"]  # among flows, a value is hardly money
    return suggested


def roles_of_older_dataset(uses: Mapping[str, str], duration: str | None) -> Roles:
    """Return the roles of a dataset that was stored without any, and keep its results."""
    suggested = suggested_roles(uses)
    suggested.pop("duration", None)
    # Its columns may come from several formats, so each that has a flow's role counts.
    roles = {
        role: [name for group in groups for name in group] for role, groups in suggested.items()
    }
    if "amount" in roles:
        del roles["amount"][1:]
    elif not roles.keys() & _FLOW_ROLES:  # its models took the first name with such a part
        numbers = sorted(name for name, use in uses.items() if use == "number")
        roles["amount"] = [name for name in numbers if re.search("(?i)amount|amt|value", name)][:1]
    roles["duration"] = [duration] if duration else []
    return {role: columns for role, columns in roles.items() if columns}


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
