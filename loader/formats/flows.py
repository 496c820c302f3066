"""The columns of network sensors' logs and of published flow datasets."""

from dataclasses import replace

from loader.formats.context_logs import ZEEK_CONTEXT
from loader.formats.declared import LEAKS, Format, roles
from loader.raw import Layout

FLOWS = Layout("", kind="Host", event_type="COMMUNICATES_WITH", is_sensor_log=True)

_NUMBERS_ROWS = "it identifies the row"
_OTHER_TIME = "it is another absolute time"


def flow_roles(port: str, sent: str, received: str, duration: str = "") -> dict[str, str]:
    named = {"port": port, "sent": sent, "received": received, "duration": duration}
    return {role: column for role, column in named.items() if column}


def _ports(*columns: str) -> tuple[tuple[str, str], ...]:
    """Argus writes ICMP's type and code in the port columns, in hexadecimal."""
    decimal = "if(starts_with({X}, '0x'), TRY_CAST({X} AS BIGINT)::VARCHAR, {X})"
    return tuple((column, decimal.replace("X", column)) for column in columns)


_ZEEK_DETAILS = ("detailed-label", "detailedlabel")
# Without the dot, Cypher needs no backticks around the ports. Many shippers replace the dots.
_ZEEK_SPELLINGS = {
    **{"id.orig_p": "orig_p", "id.resp_p": "resp_p", "id_orig_p": "orig_p", "id_resp_p": "resp_p"},
    **{"id_orig_h": "id.orig_h", "id_resp_h": "id.resp_h"},
}
_ZEEK_SHIPPING = ("_path", "_write_ts", "_system_name", "_node_name", "@stream", "@system", "@proc")
_ZEEK_CONN = Format(
    ("ts", "id.orig_h", "id.resp_h", "conn_state"),
    replace(
        FLOWS,
        format="Zeek conn log",
        roles=roles("id.orig_h", "id.resp_h", "ts", "label"),
        epoch_seconds=True,
        column_roles=flow_roles("resp_p", "orig_bytes", "resp_bytes", "duration")
        | {"connState": "conn_state", "sourceIsLocal": "local_orig", "targetIsLocal": "local_resp"},
        left_out=dict.fromkeys(_ZEEK_DETAILS, "it names the threat type in the label"),
        key="uid",
        not_features=(
            *("uid", "orig_p", "tunnel_parents", "orig_l2_addr", "resp_l2_addr", "community_id"),
            *_ZEEK_SHIPPING,
        ),
        categories=("resp_p", "ip_proto", "vlan"),
    ),
    renamed=_ZEEK_SPELLINGS,
    derived=(
        *(
            (
                "label",
                f"if(lower({{label}}) = 'malicious', coalesce({{{c}}}, {{label}}), {{label}})",
            )
            for c in _ZEEK_DETAILS
        ),
        # JSON logs say true where the others say T.
        *((column, f"upper(left({{{column}}}, 1))") for column in ("local_orig", "local_resp")),
    ),
)

ZEEK_FORMATS = [_ZEEK_CONN, *ZEEK_CONTEXT]

_ARGUS = Format(
    ("StartTime", "SrcAddr", "DstAddr", "Dur"),
    replace(
        FLOWS,
        format="Argus flows",
        roles=roles("SrcAddr", "DstAddr", "StartTime", "Label"),
        column_roles=flow_roles("Dport", "SrcBytes", "DstBytes", "Dur")
        | {"totalBytes": "TotBytes", "tcpState": "State"},
        left_out={"LastTime": _OTHER_TIME, "Seq": _NUMBERS_ROWS},
        not_features=("Sport", "srcUdata", "dstUdata"),
        categories=("Dport", "sTos", "dTos"),
    ),
    derived=(
        *_ports("Sport", "Dport"),
        # CTU-13's background flows were never verified, and a flow to a bot need not be hostile.
        (
            "Label",
            """CASE WHEN NOT starts_with({Label}, 'flow=') THEN {Label}
            WHEN contains({Label}, 'From-Botnet') THEN 'botnet'
            WHEN contains({Label}, 'Normal') THEN 'benign' END""",
        ),
    ),
)

_NFDUMP = Format(
    ("ts", "td", "sa", "da", "pr"),
    replace(
        FLOWS,
        format="nfdump flows",
        roles=roles("sa", "da", "ts"),
        column_roles=flow_roles("dp", "ibyt", "obyt", "td"),
        left_out={
            **dict.fromkeys(("te", "tr"), _OTHER_TIME),
            **dict.fromkeys(
                [
                    *["nh", "nhb", "ismc", "odmc", "idmc", "osmc", "ra", "eng", "exid"],
                    *map("mpls{}".format, range(11)),
                ],
                "it describes the exporting router",
            ),
        },
        not_features=("sp", "sas", "das", "in", "out"),
        categories=("dp", "stos", "dtos"),
    ),
)

_NETFLOW = Format(
    ("IPV4_SRC_ADDR", "IPV4_DST_ADDR"),
    replace(
        FLOWS,
        format="NetFlow dataset",
        roles=roles("IPV4_SRC_ADDR", "IPV4_DST_ADDR", "FLOW_START_MILLISECONDS", "Label"),
        column_roles=flow_roles("L4_DST_PORT", "IN_BYTES", "OUT_BYTES"),
        left_out={"Attack": LEAKS, "Dataset": LEAKS, "FLOW_END_MILLISECONDS": _OTHER_TIME},
        not_features=("L4_SRC_PORT", "DNS_QUERY_ID"),
        categories=("L4_DST_PORT", "PROTOCOL", "L7_PROTO", "ICMP_TYPE", "DNS_QUERY_TYPE"),
    ),
    derived=(("Label", "{Attack}"),),
)

_CIC_FLOW_METER = [
    Format(
        (f"{source} IP", f"{target} IP", "Flow Duration"),
        replace(
            FLOWS,
            format="CICFlowMeter flows",
            date_order="dmy",
            roles=roles(f"{source} IP", f"{target} IP", "Timestamp", "Label"),
            column_roles=flow_roles(
                f"{target} Port",
                f"Total Length of Fwd {packet}",
                f"Total Length of Bwd {packet}",
                "duration",
            )
            | {"replyPackets": replies},
            left_out={
                **dict.fromkeys(("id", "Flow ID"), _NUMBERS_ROWS),
                "Attempted Category": LEAKS,
                "Flow Duration": "it is stored in seconds, as duration",
            },
            not_features=(f"{source} Port",),
            categories=(f"{target} Port", "Protocol"),
        ),
        derived=(
            ("duration", "(TRY_CAST({Flow Duration} AS DOUBLE) / 1e6)::VARCHAR"),
            ("Label", "if({Label} IN ('NeedManualLabel', 'No Label', 'CIC'), NULL, {Label})"),
        ),
    )
    for source, target, packet, replies in (
        ("Src", "Dst", "Packet", "Total Bwd packets"),
        ("Source", "Destination", "Packets", "Total Backward Packets"),
    )
]

_PYTHON_CIC_FLOW_METER = Format(
    ("src_ip", "dst_ip", "flow_duration", "totlen_fwd_pkts"),
    replace(
        FLOWS,
        format="cicflowmeter flows",
        roles=roles("src_ip", "dst_ip", "timestamp", "label"),
        column_roles=flow_roles("dst_port", "totlen_fwd_pkts", "totlen_bwd_pkts", "duration")
        | {"replyPackets": "tot_bwd_pkts"},
        left_out={"flow_duration": "it is stored in seconds, as duration"},
        not_features=("src_port",),
        categories=("dst_port", "protocol"),
    ),
    spelled=("totlen_fwd_pkts",),  # the Java program once wrote `TotLen Fwd Pkts`
    derived=(
        ("duration", "{flow_duration}"),
        # Before version 0.3 it wrote microseconds. Its rates have always been per second.
        (
            "duration",
            """if(TRY_CAST({flow_duration} AS DOUBLE) * TRY_CAST({flow_pkts_s} AS DOUBLE)
                  / (TRY_CAST({tot_fwd_pkts} AS DOUBLE) + TRY_CAST({tot_bwd_pkts} AS DOUBLE))
                  BETWEEN 1e5 AND 1e7,
               (TRY_CAST({flow_duration} AS DOUBLE) / 1e6)::VARCHAR, {flow_duration})""",
        ),
    ),
)

_BOT_IOT = Format(
    ("saddr", "daddr", "attack", "category"),
    replace(
        FLOWS,
        format="BoT-IoT flows",
        roles=roles("saddr", "daddr", "stime", "category"),
        column_roles=flow_roles("dport", "sbytes", "dbytes", "dur") | {"tcpState": "state"},
        left_out={
            **dict.fromkeys(("attack", "subcategory"), LEAKS),
            **dict.fromkeys(("pkSeqID", "seq", "record"), _NUMBERS_ROWS),
            "ltime": _OTHER_TIME,
        },
        not_features=("sport", "srcid", "smac", "dmac", "soui", "doui"),
        categories=("dport",),
    ),
    derived=_ports("sport", "dport"),
)

_WESTERMO = Format(
    ("sAddress", "rAddress", "startDate"),
    replace(
        FLOWS,
        format="Westermo flows",
        roles=roles("sAddress", "rAddress", "start", "NST_M_Label"),
        column_roles=flow_roles("", "sBytesSum", "rBytesSum", "duration")
        | {"sourceResets": "sRstRate", "targetResets": "rRstRate"},
        undirected=True,  # sAddress is the address that sorts first, not the initiator
        left_out={
            **dict.fromkeys(("IT_B_Label", "IT_M_Label", "NST_B_Label", "NST_M_Label"), LEAKS),
            **dict.fromkeys(
                ("startDate", "endDate", "end", "startOffset", "endOffset"), _OTHER_TIME
            ),
        },
        not_features=("sMACs", "rMACs", "sIPs", "rIPs"),
    ),
)

FORMATS = [
    *ZEEK_FORMATS,
    _ARGUS,
    _NFDUMP,
    _NETFLOW,
    _PYTHON_CIC_FLOW_METER,
    *_CIC_FLOW_METER,
    _BOT_IOT,
    _WESTERMO,
]
