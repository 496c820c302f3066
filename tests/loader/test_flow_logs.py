"""Sensors' logs as they are deployed. These tests read files, and need no database."""

import json

import pytest

from cypher.dataset import Dataset
from cypher.errors import InputError
from loader.options import LoadOptions
from loader.spool import spooled

START = 1_767_607_200  # 2026-01-05 10:00:00 UTC
FLOW = {"source": "10.0.0.1", "target": "192.0.2.9", "time": START, "port": 443}
BOTH_WAYS = FLOW | {"duration": 2, "sent": 500, "received": 4000}
ONE_WAY = FLOW | {"duration": 2, "sent": 500}


@pytest.fixture
def read(file):
    """Return the events' ends, epoch seconds and main roles. `read.spool` has the rest."""

    def run(content, **options):
        path = content if hasattr(content, "exists") else file(content, "data")
        with spooled(Dataset("d"), [path], [], LoadOptions(**options), []) as run.spool:
            return [row for own in run.spool.files for row in rows_of(run.spool.db, own.checked)]

    return run


def rows_of(db, checked):
    roles = {
        r: checked.place_of(checked.roles.get(r)) for r in BOTH_WAYS if r not in FLOW or r == "port"
    }
    values = "".join(f", p{n}::DOUBLE AS {role}" for role, n in roles.items() if n is not None)
    table = db.sql(
        f"SELECT source, target, time / 1e6 AS time {values} FROM {checked.table} ORDER BY row"
    )
    rows = table.to_arrow_table().to_pylist()
    return [{key: value for key, value in row.items() if value is not None} for row in rows]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def without(record, *keys):
    return {key: value for key, value in record.items() if key not in keys}


CONN = {
    "ts": START,
    "uid": "C1",
    "id.orig_h": "10.0.0.1",
    "id.resp_h": "192.0.2.9",
    "id.resp_p": 443,
}
CONN |= {"duration": 2, "orig_bytes": 500, "resp_bytes": 4000, "conn_state": "SF"}
SSL = without(CONN, "duration", "orig_bytes", "resp_bytes", "conn_state") | {
    "server_name": "a.example"
}
X509 = {"ts": START, "id": "F1", "certificate.version": 3}
TSV_LINE = (
    f"{START}.000000\tC1\t10.0.0.1\t5\t192.0.2.9\t443\ttcp\t-\t2\t500\t4000\tSF\tT\tF\t0\tShA\t6\t740\t"
    "7\t4280\t-\n"
)
ECS = {
    "@timestamp": "2026-01-05T10:00:00.000Z",
    "source": {"ip": "10.0.0.1", "bytes": 500},
    "destination": {"ip": "192.0.2.9", "port": 443, "bytes": 4000},
    "event": {"dataset": "zeek.connection", "duration": 2_000_000_000},
}
ECS_OTHERS = [
    ECS | {"event": {"dataset": "zeek.ssl"}},
    ECS | {"event": {"kind": "alert"}},
    ECS | {"event": {"dataset": "suricata.eve"}, "suricata": {"eve": {"event_type": "tls"}}},
    {"@timestamp": "2026-01-05T10:00:00Z", **{f"metric{n}": n for n in range(600)}},
]
SECURITY_ONION = {
    **{
        "@timestamp": "2026-01-05T10:00:00Z",
        "source.ip": "10.0.0.1",
        "destination.ip": "192.0.2.9",
    },
    **{"destination.port": 443, "client.bytes": 500, "server.bytes": 4000, "event.duration": 2},
    **{"event.dataset": "conn", "log.id.uid": "C1", "connection.state": "SF"},
}
AWS = f"2 111122223333 eni-0a1 10.0.0.1 192.0.2.9 5 443 6 6 500 {START} {START + 2} ACCEPT OK\n"
AWS_NO_DATA = f"2 111122223333 eni-0a1 - - - - - - - {START} {START + 60} - NODATA\n"
GOOGLE = {
    "insertId": "a1",
    "timestamp": "2026-01-05T10:09:00Z",
    "jsonPayload": {
        "connection": {
            "src_ip": "10.0.0.1",
            "dest_ip": "192.0.2.9",
            "dest_port": 443,
            "protocol": 6,
        },
        **{"start_time": "2026-01-05T10:00:00.000000000Z", "end_time": "2026-01-05T10:00:02Z"},
        "bytes_sent": "500",
    },
}
SYSMON = {"UtcTime": "2026-01-05 10:00:00.000", "Protocol": "tcp", "Initiated": "true"}
SYSMON |= {"SourceIp": "10.0.0.1", "SourcePort": "50000"}
SYSMON |= {"DestinationIp": "192.0.2.9", "DestinationPort": "443"}
OLD_SYSMON = SYSMON | {"SourceIp": "192.0.2.9", "SourcePort": "443", "Initiated": "false"}
OLD_SYSMON |= {"DestinationIp": "10.0.0.1", "DestinationPort": "50000"}
NFDUMP = {"first": "2026-01-05T10:00:00.000", "last": "2026-01-05T10:00:02.000", "in_bytes": 500}
NFDUMP |= {"proto": 6, "src4_addr": "10.0.0.1", "dst4_addr": "192.0.2.9", "dst_port": 443}
PYTHON_CIC = (
    "src_ip,dst_ip,dst_port,timestamp,flow_duration,flow_pkts_s,tot_fwd_pkts,tot_bwd_pkts,"
    "totlen_fwd_pkts,totlen_bwd_pkts\n"
    "10.0.0.1,192.0.2.9,443,2026-01-05 10:00:00,{},5,4,6,500,4000\n"
)


def palo_alto(log="TRAFFIC", seconds=2, sent=500):
    return (
        f"<14>Jan  5 10:00:31 fw 1,2026/01/05 10:00:31,0001,{log},end,1,2026/01/05 10:00:31,"
        "10.0.0.1,"
        '192.0.2.9,0.0.0.0,0.0.0.0,"out, any",,,ssl,vsys1,in,out,e1,e2,fw,,77,1,5,443,0,0,0x1c,tcp,'
        f"allow,4500,{sent},4000,13,2026/01/05 10:00:00,{seconds},any,,9,0x0,lan,net,,6,7,tcp-fin\n"
    )


def fortigate(clock, log="traffic", seconds=2, sent=500):
    return (
        f'<189>{clock} type="{log}" msg="not dstip=10.9.9.9" srcip=10.0.0.1 srcport=5 sessionid=8 '
        f"dstip=192.0.2.9 dstport=443 proto=6 duration={seconds} sentbyte={sent} rcvdbyte=4000\n"
    )


def azure(*tuples):
    flows = [
        {
            "flows": [
                {"flowTuples": [own.replace("@", "10.0.0.1,192.0.2.9,5,443") for own in tuples]}
            ]
        }
    ]
    return {"records": [{"properties": {"flows": flows}}]}


LOGS = {
    "Zeek with underscores": (lines({k.replace(".", "_"): v for k, v in CONN.items()}), BOTH_WAYS),
    "Zeek in milliseconds": (lines(CONN | {"ts": START * 1000}), BOTH_WAYS),
    "Zeek's logs in one stream": (lines(X509, CONN | {"_path": "conn"}, SSL), BOTH_WAYS),
    "Zeek without a header": (TSV_LINE, BOTH_WAYS),
    "Zeek with its own marks": (
        "\t#separator \\x7c\n#unset_field|NONE\n#fields|" + "|".join(CONN) + "\n"
        f"{START}|C1|10.0.0\\x2e1|192.0.2.9|443|2|500|NONE|SF\n",
        ONE_WAY,
    ),
    "ECS": (lines(*ECS_OTHERS, ECS), BOTH_WAYS),
    "ECS from elasticdump": (lines({"_index": "x", "_id": "1", "_source": ECS}), BOTH_WAYS),
    "ECS from a search": (json.dumps({"took": 1, "hits": {"hits": [{"_source": ECS}]}}), BOTH_WAYS),
    "ECS from Kibana": (
        "@timestamp,source.ip,destination.ip,destination.port,source.bytes,destination.bytes\n"
        '"Jan 5, 2026 @ 10:00:00.000",10.0.0.1,192.0.2.9,443,-,"4,000"\n',
        FLOW | {"received": 4000},
    ),
    "Security Onion": (
        lines(
            SECURITY_ONION, without(SECURITY_ONION, "connection.state") | {"event.dataset": "ssl"}
        ),
        BOTH_WAYS,
    ),
    "AWS": (AWS_NO_DATA + AWS, ONE_WAY),
    "AWS from CloudWatch": (f"2026-01-05T10:00:00.000Z {AWS}", ONE_WAY),
    "AWS with chosen fields": (
        "start end srcaddr dstaddr pkt-srcaddr dstport bytes\n"
        f"{START} {START + 2} 10.0.0.200 192.0.2.9 10.0.0.1 443 500\n",
        ONE_WAY,
    ),
    "Azure NSG": (
        json.dumps(
            azure(
                *(f"{START + 2},@,T,O,A,E,1,100,1,1000", f"{START},@,T,O,A,B,,,,"),
                f"{START + 1},@,T,O,A,C,5,400,6,3000",
            ),
            indent=1,
        ),
        BOTH_WAYS,
    ),
    "Azure virtual network": (
        lines(
            azure(f"{START}000,@,6,O,B,NX,0,0,0,0"),
            azure(f"{START + 2}000,@,6,O,E,NX,6,500,7,4000"),
        ),
        BOTH_WAYS,
    ),
    "Azure version 1": (json.dumps(azure(f"{START},@,T,O,D")), FLOW | {"duration": 0}),
    "Google": (lines(GOOGLE), ONE_WAY),
    "Google from gcloud": (json.dumps([GOOGLE], indent=2), ONE_WAY),
    "Palo Alto": (palo_alto("THREAT") + palo_alto(seconds=0, sent=60) + palo_alto(), BOTH_WAYS),
    "Palo Alto from a spreadsheet": (palo_alto().replace(",", ";"), BOTH_WAYS),
    "nfdump from pandas": (lines(NFDUMP | {"dst_port": 443.0, "proto": 6.0}), ONE_WAY),
    "Palo Alto, newest first among other lines": (
        "<13>Jan  5 10:00:00 web cron: started\n"
        + palo_alto(seconds=0)
        + palo_alto(seconds=0, sent=6),
        BOTH_WAYS | {"duration": 0},
    ),
    "Sysmon at both ends": (lines(SYSMON, OLD_SYSMON | {"UtcTime": "2026-01-05 10:00:00.0"}), FLOW),
    "FortiGate through Elastic": (
        lines(
            *(
                ECS
                | {
                    "@timestamp": "2026-01-05T10:00:02Z",
                    "event": {"duration": 2e9},
                    "fortinet.firewall.type": log,
                }
                for log in ("utm", "traffic")
            )
        ),
        BOTH_WAYS,
    ),
    "FortiGate": (
        fortigate(f"eventtime={START + 1}000000000", seconds=1, sent=60)
        + fortigate(f"eventtime={START + 2}000000000")
        + fortigate(f"eventtime={START}", "utm"),
        BOTH_WAYS,
    ),
    "FortiGate's own clock": (fortigate('date=2026-01-05 time=12:00:02 tz="+0200"'), BOTH_WAYS),
    "Sysmon": (lines({"EventID": 1, "UtcTime": "2026-01-05"}, SYSMON | {"EventID": 3}), FLOW),
    "Sysmon from Winlogbeat": (lines({"winlog": {"event_id": 3, "event_data": SYSMON}}), FLOW),
    "Sysmon, old and inbound": (
        lines({"Event": {"System": {"EventID": 3}, "EventData": OLD_SYSMON}}),
        FLOW,
    ),
    "nfdump CSV": (
        "firstSeen,duration,proto,srcAddr,srcPort,dstAddr,dstPort,packets,bytes,flows\n"
        "2026-01-05 10:00:00.000,2.000,6,10.0.0.1,5,192.0.2.9,443,6,500,1\n",
        ONE_WAY,
    ),
    "nfdump JSON": (json.dumps([NFDUMP], indent=1), ONE_WAY),
    "cicflowmeter": (PYTHON_CIC.format(2.0), BOTH_WAYS),
    "cicflowmeter before 0.3": (PYTHON_CIC.format(2e6), BOTH_WAYS),
    "CICFlowMeter": (
        "Src IP,Dst IP,Dst Port,Timestamp,Flow Duration,TotLen Fwd Pkts,TotLen Bwd Pkts\n"
        "10.0.0.1,192.0.2.9,443,05/01/2026 10:00:00 AM,2000000,500,4000\n",
        BOTH_WAYS,
    ),
}


@pytest.mark.parametrize("log", LOGS)
def test_each_log_gives_its_one_flow(read, log):
    content, flow = LOGS[log]
    assert read(content) == [flow]


def test_one_log_may_mix_its_units_of_time(read):
    times = [START, START * 1000, "2026-01-05T10:00:00.000000Z"]
    log = lines(*(CONN | {"ts": time, "uid": f"C{n}"} for n, time in enumerate(times)))
    assert read(log) == [BOTH_WAYS] * 3


def test_sysmon_stays_in_utc_whatever_the_zone(read):
    assert read(lines(SYSMON), timezone="Asia/Tokyo") == [FLOW]


def numbered(line, count):
    return [line.replace("C1", f"C{n}").replace(",77,", f",{n + 1},") for n in range(count)]


@pytest.mark.parametrize("line", [TSV_LINE, lines(CONN), AWS, palo_alto()])
@pytest.mark.parametrize("fault", ["torn", "joined", "half an address", "placeholder"])
def test_a_bad_line_is_reported_and_passed_over_but_not_many(read, line, fault):
    bad = {
        "torn": line[:70] + "\n",
        "joined": line[:70] + line.replace("2 1111", "x"),
        "half an address": line.replace("192.0.2.9", "192.0."),
        "placeholder": line.replace("192.0.2.9", "-"),
    }[fault]
    good = numbered(line, 30)
    assert len(read("".join([*good[:3], bad, *good[3:]]))) == 30
    (message,) = read.spool.files[0].checked.bad_rows.messages
    assert "data row 4" in message
    with pytest.raises(InputError, match="11 of its 41 rows are bad"):
        read("".join([*good, bad * 11]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1700000000.25 C1 10.0.0.1 10.0.0.2\n" * 3, "'column1' holds times"),
        ("2026-01-05,10:00:00,a,b\n", "holds times"),
        ("Jan 5 10:00:00 fw accept\n" * 3, "holds times"),
        ("from,to,guest\n2026-01-01,2026-01-03,ann\n", "'from' holds times"),
        ("id=1 user=a to=b\nid=2 user=a to=c\n", "key=value"),
        ("5 a1 b1\n5 a2 b1\n5 a3 b2\n", "one constant"),
        ("1,a7,b1\n2,a9,b1\n3,a3,b2\n", "a counter"),
        ("10.0.0.1,5,10.0.0.2,80\n10.0.0.3,9,10.0.0.2,80\n", "no addresses"),
        ("10.0.0.1 - - 200\n10.0.0.2 - - 404\n", "placeholders"),
        ("081109 203615 148 INFO node: block of the file is now closed\n" * 2, "no known format"),
        ('10.0.0.1 - "GET /" "(KHTML, like Gecko) Chrome/1"\n' * 2, "no known format"),
        (AWS_NO_DATA + AWS[:70] + "\n", "no data rows"),
        ("source,target,amount\na,-,5\na,b,6\n", "data row 1: column 'target' holds '-'"),
        ("source,target\n10.0.0.1,10.0.0.2\n10.0.0.1,10.0.0.3\n10.0.0.1,10.0.\n", "whole address"),
        ("source,target\n4.11111E+15,b\n", "a spreadsheet has rounded"),
        (b"\xd4\xc3\xb2\xa1\x02\0\x04\0\0\0", "`zeek -C -r FILE`"),
        (b"\x0a\x0d\x0d\x0a\x1c\0\0\0", "`zeek -C -r FILE`"),
        (b"\x0c\xa5\x02\0\0\0", "`nfdump -r FILE -o csv"),
    ],
)
def test_what_is_not_understood_is_refused(read, content, message):
    with pytest.raises(InputError) as refusal:
        read(content)
    assert message in str(refusal.value)
    assert "holds times" not in message or "first row reads as" in str(refusal.value)


def test_a_folders_stray_files_are_skipped(read, file, tmp_path):
    strays = {
        "README": "The odd traffic runs from here to there all day\nAsk the network team\n",
        "notes.txt": "Zoë's notes\n".encode("cp1252"),
        "x509.log": lines(X509),
        "notice.log": lines(without(SSL, "server_name") | {"src": "10.0.0.1", "dst": "10.0.0.2"}),
        "tickets.json": lines({"id": "T-1", "title": "slow"}),
        "settings.json": json.dumps({f"key{n}": n for n in range(600)}, indent=1),
        "holidays.csv": "from,to\n2026-01-01,2026-01-03\n",
        "events.xml": "<Events>\n<Event/>\n</Events>\n",
        "capture.pcap": b"\xd4\xc3\xb2\xa1\x02\0\x04\0\0\0",
    }
    for name, content in (strays | {"conn.log": lines(CONN)}).items():
        file(content, name)
    assert read(tmp_path) == [BOTH_WAYS]
    assert (len(read.spool.skipped), read.spool.damaged) == (len(strays), [])


def test_a_torn_fortigate_line_invents_no_host(read):
    line = fortigate(f"eventtime={START + 2}")
    assert read(line + line[: line.index("2.9 dstport")] + "2.1\n") == [BOTH_WAYS]
