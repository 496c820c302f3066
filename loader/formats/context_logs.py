"""Logs of names, logons and leases, each mapped onto the columns of `loader.context.records`."""

from cypher.context import LEASED, LOGGED_ON, QUERIED, REQUESTED
from loader.formats.declared import Format, first_of
from loader.raw import Layout


def _context_log(
    name: str,
    stored_as: str,
    signatures: list[tuple[str, ...]],
    others: dict[str, str],
    **columns: str,
) -> list[Format]:
    """`others` names the records that are left out, each with its condition."""
    layout = Layout(name, "context", event_type=stored_as, is_sensor_log=True, epoch_seconds=True)
    return [Format(own, layout, only=columns, others=others) for own in signatures]


def _zeek_log(
    name: str, stored_as: str, marks: list[str], others: dict[str, str], **columns: str
) -> list[Format]:
    """Any one of the `marks` tells a record of this log from those of the others."""
    ends = ("id.orig_h", "id_orig_h")
    signatures: list[tuple[str, ...]] = [("ts", end, mark) for end in ends for mark in marks]
    columns = {"time": "{ts}", "source": _zeek("orig_h")} | columns
    return _context_log(f"Zeek {name} log", stored_as, signatures, others, **columns)


def _zeek(field: str) -> str:
    return first_of(f"id.{field}", f"id_{field}")


def _is_true(field: str) -> str:
    return f"(upper(left({{{field}}}, 1)) = 'T')"


_DNS = _zeek_log(
    "dns",
    QUERIED,
    ["query"],
    {
        "reverse lookups": "lower({query}) LIKE '%.arpa'",
        "lookups by broadcast": f"{_zeek('resp_p')} IN ('137', '5353', '5355')",
    },
    target="{query}",
    server=_zeek("resp_h"),
    queryType="{qtype_name}",
    responseCode="coalesce({rcode_name}, CASE {rcode} WHEN '0' THEN 'NOERROR' "
    "WHEN '3' THEN 'NXDOMAIN' END)",
    answers="{answers}",
)

_CONNECTION = {"server": _zeek("resp_h"), "port": _zeek("resp_p"), "sourcePort": _zeek("orig_p")}
_TLS = _zeek_log("ssl", REQUESTED, ["server_name"], {}, target="{server_name}", **_CONNECTION)
# A proxy goes where the request's first line says, whatever its Host header claims.
_AUTHORITY = r"""nullif(if(upper({method}) = 'CONNECT', regexp_extract({uri}, '^[^/@\s]+$'),
    regexp_extract({uri}, '^(?i)https?://(?:[^/@]*@)?([^/?#]+)', 1)), '')"""
_HTTP = _zeek_log(
    "http",
    REQUESTED,
    ["uri", "host"],
    {"requests without a name": f"coalesce({_AUTHORITY}, {{host}}) IS NULL"},
    target=f"coalesce({_AUTHORITY}, {{host}})",
    method="{method}",
    viaProxy=f"coalesce(upper({{method}}) = 'CONNECT', false) OR {_AUTHORITY} NOTNULL",
    **_CONNECTION,
)

# A ticket for a host's service stands for a logon there. Any other request ends at the controller.
_TICKETS_HOST = "nullif(regexp_extract({service}, '^(?i)[^/]+/([^/:@]+)', 1), '')"
_KERBEROS = _zeek_log(
    "kerberos",
    LOGGED_ON,
    ["request_type"],
    {
        "requests without an account": "{client} IS NULL",
        "prompts for a password": "{error_msg} = 'KDC_ERR_PREAUTH_REQUIRED'",
        "tickets that are for no host": f"""{{request_type}} = 'TGS' AND ({_TICKETS_HOST} IS NULL
            OR {{service}} ILIKE 'krbtgt/%' OR NOT coalesce({_is_true("success")}, true))""",
    },
    target=f"if({{request_type}} = 'TGS', {_TICKETS_HOST}, {_zeek('resp_h')})",
    user="{client}",
    success=_is_true("success"),
    protocol="if({request_type} = 'TGS', 'kerberos ticket', 'kerberos')",
)
_NTLM = _zeek_log(
    "ntlm",
    LOGGED_ON,
    ["domainname", "hostname", "server_nb_computer_name"],
    {"requests without an account": "{username} IS NULL"},
    target=_zeek("resp_h"),
    user="{username}",
    success=_is_true("success"),
    protocol="'ntlm'",
)
_SSH = _zeek_log(
    "ssh",
    LOGGED_ON,
    ["auth_success", "auth_attempts"],
    {
        "connections without a logon": "{auth_success} IS NULL "
        "AND coalesce({auth_attempts}, '0') = '0'"
    },
    target=_zeek("resp_h"),
    success=_is_true("auth_success"),
    protocol="'ssh'",
)

# Since Zeek 2.6 a record sums up a whole exchange. Before, each was an acknowledgement.
_LEASED_ADDRESS = """coalesce({assigned_addr}, {assigned_ip},
    if(regexp_matches({msg_types}, '\\bACK\\b'), {client_addr}, NULL))"""
_DHCP = _context_log(
    "Zeek dhcp log",
    LEASED,
    [("ts", "mac", mark) for mark in ("msg_types", "assigned_addr", "assigned_ip")],
    {"exchanges without a lease": f"coalesce({_LEASED_ADDRESS}, '0.0.0.0') = '0.0.0.0'"},
    time="{ts}",
    source="lower({mac})",
    target=_LEASED_ADDRESS,
    hostName="lower({host_name})",
)

ZEEK_CONTEXT = [*_DNS, *_TLS, *_KERBEROS, *_NTLM, *_SSH, *_DHCP, *_HTTP]

_EVENT_ID = first_of("EventID", "EventID.#text", "event.code", "EventCode")
_COMPUTER = f"lower({first_of('Computer', 'computer_name', 'Hostname', 'host.name')})"
_LOGGED_AT = first_of(
    *("TimeCreated.#attributes.SystemTime", "TimeCreated_attributes.SystemTime"),
    *("TimeCreated.SystemTime", "SystemTime", "TimeCreated", "@timestamp", "_time", "EventTime"),
)
_CLIENT = f"""coalesce(regexp_replace({first_of("IpAddress", "source.ip")}, '^::ffff:', ''),
    if({{LogonType}} IN ('3', '10'), lower({{WorkstationName}}), NULL))"""
# Event 4648 is logged where the credentials were typed, and does not say whether they were right.
_IS_OUTGOING = f"{_EVENT_ID} = '4648'"
_SOURCE = f"if({_IS_OUTGOING}, {_COMPUTER}, {_CLIENT})"
_TARGET = f"if({_IS_OUTGOING}, lower(rtrim({{TargetServerName}}, '$')), {_COMPUTER})"
_OTHER_END = f"if({_IS_OUTGOING}, {_TARGET}, {_SOURCE})"
WINDOWS_LOGONS = _context_log(
    "Windows logons",
    LOGGED_ON,
    [(number, "TargetUserName") for number in ("EventID", "EventID.#text", "EventCode")],
    {
        "other events": f"coalesce({_EVENT_ID}, '') NOT IN ('4624', '4625', '4648')",
        "local logons": f"""coalesce({_OTHER_END}, '') IN
            ('', '127.0.0.1', '::1', '0.0.0.0', '::', 'localhost', {_COMPUTER},
             split_part({_COMPUTER}, '.', 1))""",
    },
    time=_LOGGED_AT,
    source=_SOURCE,
    target=_TARGET,
    user="{TargetUserName}",
    success=f"CASE {_EVENT_ID} WHEN '4624' THEN true WHEN '4625' THEN false END",
    logonType="{LogonType}",
    protocol=f"'windows ' || {_EVENT_ID}",
)
