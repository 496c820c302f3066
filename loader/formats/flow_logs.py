"""Flow logs of clouds, firewalls, hosts and log stores, each mapped onto the same few columns.

Their records have up to hundreds of fields, which differ by version. Only these are kept.
"""

from dataclasses import replace

from loader.formats.declared import Format, first_of, roles
from loader.formats.flows import FLOWS

_LAYOUT = replace(
    FLOWS,
    roles=roles("source", "target", "time", "label"),
    key="eventId",
    epoch_seconds=True,
    column_roles={
        **{"port": "dst_port", "sent": "bytes_sent", "received": "bytes_received"},
        **{"duration": "duration", "connState": "conn_state", "replyPackets": "packets_received"},
    },
    not_features=("src_port", "user"),
    categories=("dst_port", "protocol", "action", "application", "conn_state"),
    texts=("protocol", "action", "application", "user"),
)


def _flow_log(
    name: str,
    signatures: list[tuple[str, ...]],
    others: dict[str, str] | None = None,
    **columns: str,
) -> list[Format]:
    """`others` names the records that are no flows, each with its condition."""
    layout, columns = replace(_LAYOUT, format=name), columns | {"label": "{label}"}
    columns["protocol"] = f"""CASE lower({columns["protocol"]})
        WHEN '1' THEN 'icmp' WHEN '6' THEN 'tcp' WHEN '17' THEN 'udp' WHEN '58' THEN 'icmp'
        WHEN 't' THEN 'tcp' WHEN 'u' THEN 'udp' ELSE lower({columns["protocol"]}) END"""
    return [Format(own, layout, only=columns, others=others or {}) for own in signatures]


def _number(field: str) -> str:
    return f"TRY_CAST(replace({{{field}}}, ',', '.') AS DOUBLE)"


def _moment(field: str) -> str:
    return f"TRY_CAST({{{field}}} AS TIMESTAMPTZ)"


def _seconds(start: str, end: str) -> str:
    return f"(epoch_us({_moment(end)}) - epoch_us({_moment(start)})) / 1e6"


def _joined(*parts: str) -> str:
    """Return the first part and whichever others there are, as a key."""
    return f"if({parts[0]} <> '0', concat_ws(':', {', '.join(parts)}), NULL)"


AWS_FIELDS = (
    *("version", "account-id", "interface-id", "srcaddr", "dstaddr", "srcport", "dstport"),
    *("protocol", "packets", "bytes", "start", "end", "action", "log-status"),
)
_AWS = _flow_log(
    "AWS VPC flow log",
    [(f"{kind}srcaddr", f"{kind}dstaddr", "start") for kind in ("", "pkt-", "pkt_")],
    {"NODATA or SKIPDATA records": first_of("log-status", "log_status") + " LIKE '%DATA'"},
    # Behind a NAT gateway, only the packet's own addresses name the real ends.
    source=first_of("pkt-srcaddr", "pkt_srcaddr", "srcaddr"),
    target=first_of("pkt-dstaddr", "pkt_dstaddr", "dstaddr"),
    time="{start}",
    src_port="{srcport}",
    dst_port="{dstport}",
    protocol="{protocol}",
    duration=f"{_number('end')} - {_number('start')}",
    bytes_sent="{bytes}",
    packets_sent="{packets}",
    action="lower({action})",
    conn_state="if({action} = 'REJECT', 'REJ', NULL)",
)

AZURE_FIELDS = (
    *("started", "src", "dst", "sport", "dport", "protocol", "decision", "seconds"),
    *("packets out", "bytes out", "packets back", "bytes back"),
)
(AZURE,) = _flow_log(
    "Azure flow log",
    [AZURE_FIELDS],
    source="{src}",
    target="{dst}",
    time="{started}",
    eventId="concat_ws(':', {src}, {sport}, {dst}, {dport}, {protocol})",
    src_port="{sport}",
    dst_port="{dport}",
    protocol="{protocol}",
    duration="{seconds}",
    bytes_sent="{bytes out}",
    bytes_received="{bytes back}",
    packets_sent="{packets out}",
    packets_received="{packets back}",
    action="{decision}",
    conn_state="if({decision} = 'deny', 'REJ', NULL)",
)

_GOOGLE = _flow_log(
    "Google Cloud flow log",
    [("connection.src_ip", "connection.dest_ip")],
    source="{connection.src_ip}",
    target="{connection.dest_ip}",
    time=first_of("start_time", "timestamp"),  # the latter is when it was logged
    eventId="{insertId}",
    src_port="{connection.src_port}",
    dst_port="{connection.dest_port}",
    protocol="{connection.protocol}",
    duration=_seconds("start_time", "end_time"),
    bytes_sent="{bytes_sent}",
    packets_sent="{packets_sent}",
    action="lower({disposition})",
    conn_state="if({disposition} = 'DENIED', 'REJ', NULL)",
)

# By place in a syslog line, under the names of the firewall's own export.
PALO_ALTO_FIELDS = {
    **{2: "Serial #", 3: "Type", 7: "Source address", 8: "Destination address", 12: "Source User"},
    **{14: "Application", 22: "Session ID", 24: "Source Port", 25: "Destination Port"},
    **{29: "IP Protocol", 30: "Action", 32: "Bytes Sent", 33: "Bytes Received", 35: "Start Time"},
    **{36: "Elapsed Time (sec)", 44: "Packets Sent", 45: "Packets Received"},
}
PALO_ALTO, *_ = _PALO_ALTO = _flow_log(
    "Palo Alto traffic log",
    [("Source address", "Destination address", "Session ID", "Start Time")],
    {"records of other logs": "upper({Type}) <> 'TRAFFIC'"},
    source="{Source address}",
    target="{Destination address}",
    time="{Start Time}",
    eventId=_joined("{Session ID}", "{Source address}", "{Source Port}"),
    src_port="{Source Port}",
    dst_port="{Destination Port}",
    protocol=first_of("IP Protocol", "Protocol"),
    duration=first_of("Elapsed Time (sec)", "Elapsed Time"),
    bytes_sent="{Bytes Sent}",
    bytes_received="{Bytes Received}",
    packets_sent=first_of("Packets Sent", "pkts_sent"),
    packets_received=first_of("Packets Received", "pkts_received"),
    action="{Action}",
    application="{Application}",
    user="{Source User}",
)

# `eventtime` is in seconds or nanoseconds, by version. Without it, the clock is the device's.
_FORTINET_END = r"""coalesce(
    to_timestamp(TRY_CAST({eventtime}[:10] || '.' || {eventtime}[11:16] AS DOUBLE)),
    TRY_CAST({date} || ' ' || {time} || coalesce(regexp_replace(
        replace({tz}, 'UTC', ''), '^([+-])(\d):', '\10\2:'), '') AS TIMESTAMPTZ))"""
FORTINET, *_ = _FORTINET = _flow_log(
    "FortiGate traffic log",
    [("srcip", "dstip", "sentbyte")],
    {"records of other logs": "{type} <> 'traffic'"},
    source="{srcip}",
    target="{dstip}",
    # A session is logged as it goes on or ends.
    time=f"{_FORTINET_END} - to_seconds(coalesce(TRY_CAST({{duration}} AS UINTEGER), 0))",
    eventId=_joined("{sessionid}", "{srcip}", "{srcport}"),
    src_port="{srcport}",
    dst_port="{dstport}",
    protocol="{proto}",
    duration="{duration}",
    bytes_sent="{sentbyte}",
    bytes_received="{rcvdbyte}",
    packets_sent="{sentpkt}",
    packets_received="{rcvdpkt}",
    action="{action}",
    application=first_of("app", "service"),
    user="{user}",
)

_IS_INBOUND = "lower({Initiated}) = 'false'"
# For a connection that came in, Sysmon until 2020 gave the listening service as the source.
_IS_REVERSED = f"""coalesce({_IS_INBOUND} AND {_number("DestinationPort")} >= 1024
    AND ({_number("SourcePort")} < 1024 OR {{SourcePort}} IN ('3389', '5985', '5986')), false)"""
_SYSMON = _flow_log(
    "Sysmon network events",
    [("UtcTime", "SourceIp", "DestinationIp")],
    {"other events": "coalesce({EventID} <> '3', {SourceIp} IS NULL AND {DestinationIp} IS NULL)"},
    source=f"if({_IS_REVERSED}, {{DestinationIp}}, {{SourceIp}})",
    target=f"if({_IS_REVERSED}, {{SourceIp}}, {{DestinationIp}})",
    time=r"regexp_replace({UtcTime}, '(:\d\d:\d\d(\.\d+)?)$', '\1Z')",
    src_port=f"if({_IS_REVERSED}, {{DestinationPort}}, {{SourcePort}})",
    dst_port=f"if({_IS_REVERSED}, {{SourcePort}}, {{DestinationPort}})",
    protocol="{Protocol}",
    # Both ends may log a connection, and the process of interest is the one that began it.
    eventId="""if(lower({Protocol}) = 'tcp', array_to_string(list_sort(if({SourcePort} NOTNULL, [
        {SourceIp} || ':' || {SourcePort}, {DestinationIp} || ':' || {DestinationPort}
    ], NULL)), '-'), NULL)""",
    application=f"if({_IS_INBOUND}, NULL, {{Image}})",
    user=f"if({_IS_INBOUND}, NULL, {{User}})",
)

_NFDUMP_ENDS = [("srcAddr", "dstAddr"), ("src4_addr", "dst4_addr"), ("src6_addr", "dst6_addr")]
_NFDUMP = _flow_log(
    "nfdump flows",
    [(time, *ends) for time in ("firstSeen", "first", "t_first") for ends in _NFDUMP_ENDS],
    source=first_of("srcAddr", "src4_addr", "src6_addr"),
    target=first_of("dstAddr", "dst4_addr", "dst6_addr"),
    time=first_of("firstSeen", "first", "t_first"),
    src_port="{srcPort}",
    # ICMP has its type and code there.
    dst_port="if(upper({proto}) IN ('1', '58', 'ICMP', 'ICMP6'), NULL, {dstPort})",
    protocol="{proto}",
    duration=f"""coalesce({_number("duration")}, {_seconds("firstSeen", "lastSeen")},
        ({_number("lastSeen")} - {_number("firstSeen")}) / 1e3,
        {_seconds("first", "last")}, {_seconds("t_first", "t_last")})""",
    bytes_sent=first_of("in_bytes", "bytes"),
    bytes_received="{out_bytes}",
    packets_sent=first_of("in_packets", "packets"),
    packets_received="{out_packets}",
)

_DATASET = first_of("event.dataset", "data_stream.dataset")
_ECS_IS_FLOW = """coalesce({event.kind}, 'event') = 'event'
    AND coalesce({source.ip}, {destination.ip}) NOTNULL AND CASE
    WHEN {suricata.eve.event_type} NOTNULL THEN {suricata.eve.event_type} = 'flow'
    WHEN {fortinet.firewall.type} NOTNULL THEN {fortinet.firewall.type} = 'traffic'
    WHEN regexp_matches(DATASET, '(^|[._])(conn|connection|(net|vpc)?flow)(_|$)') THEN true
    WHEN regexp_matches(DATASET, '^(zeek|corelight|suricata|network_traffic)[.]') THEN false
    WHEN regexp_matches(DATASET, '(^|[.])(dns|http|ssl|tls|alert)$') THEN false
    WHEN {log.id.uid} NOTNULL THEN {connection.state} NOTNULL
    WHEN {type} IN ('dns', 'http', 'tls', 'icmp') OR {dns.question.name} NOTNULL THEN false
    ELSE coalesce(contains({event.category}, 'network'), true)
    END""".replace("DATASET", _DATASET)
_ECS_TIME = f"replace({first_of('event.start', '@timestamp')}, ' @ ', ' ')"
# Elastic gives a FortiGate's session the time at which it was logged.
_ECS_START = f"""coalesce(if({{fortinet.firewall.type}} NOTNULL,
    TRY_CAST({_ECS_TIME} AS TIMESTAMPTZ)
    - try(to_seconds({_number("event.duration")} / 1e9)), NULL)::VARCHAR, {_ECS_TIME})"""
# Security Onion, which has `log.id.uid`, keeps Zeek's seconds. Kibana's CSV rounds as it likes.
_ECS_DURATION = f"""coalesce({_seconds("event.start", "event.end")}, CASE
    WHEN contains({{@timestamp}}, ' @ ') THEN NULL
    WHEN {{log.id.uid}} NOTNULL THEN {_number("event.duration")}
    ELSE {_number("event.duration")} / 1e9 END)"""
_FIREWALLS_SESSION = first_of("panw.panos.flow_id", "fortinet.firewall.sessionid")
_ECS = _flow_log(
    "Elastic Common Schema",
    [(time, "source.ip", "destination.ip") for time in ("@timestamp", "event.start")],
    {"documents that are no flows": f"NOT ({_ECS_IS_FLOW})"},
    source="{source.ip}",
    target="{destination.ip}",
    time=_ECS_START,
    eventId=f"""coalesce({{zeek.session_id}}, {{log.id.uid}}, {{suricata.eve.flow_id}},
        if({{flow.final}} NOTNULL, {{flow.id}}, NULL),
        {_joined(_FIREWALLS_SESSION, "{source.ip}", "{source.port}")})""",
    src_port="replace({source.port}, ',', '')",
    dst_port="replace({destination.port}, ',', '')",
    protocol=first_of("network.transport", "network.iana_number"),
    duration=_ECS_DURATION,
    bytes_sent=f"replace({first_of('source.bytes', 'client.bytes')}, ',', '')",
    bytes_received=f"replace({first_of('destination.bytes', 'server.bytes')}, ',', '')",
    packets_sent=f"replace({first_of('source.packets', 'client.packets')}, ',', '')",
    packets_received=f"replace({first_of('destination.packets', 'server.packets')}, ',', '')",
    conn_state=first_of("zeek.connection.state", "connection.state"),
    application=first_of("process.executable", "network.protocol", "network.application"),
)

# A document in ECS may also carry its original fields, so ECS comes first.
FORMATS = [*_ECS, *_AWS, *_GOOGLE, *_PALO_ALTO, *_FORTINET, *_SYSMON, *_NFDUMP]
