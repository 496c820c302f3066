"""From a network's logs to incidents, attacks and their triage, through the real database."""

import hashlib

import pytest

from tests.graphwarden.test_saved_queries import run as run_saved_query
from tests.network_logs import PROXY, RESOLVER, Logs, beats

INCIDENTS = """MATCH (i:Incident {dataset: $name}) WHERE i.status = 'new'
UNWIND i.signals AS signal RETURN i.entityId + ' ' + signal AS found"""


@pytest.fixture
def found(client, name):
    return lambda: {row["found"] for row in client.read(INCIDENTS, name=name)}


def noise(number):
    return hashlib.sha256(str(number).encode()).hexdigest()


def incident_of(gw, name, host):
    return gw.report("incidents", name).query("entityId == @host").incidentId.iloc[0]


def attacked_network():
    logs = Logs().browsing()
    for place, user in enumerate(("ann", "bob", "cy")):  # the way in
        logs.logon(9_000 + place, "10.0.0.11", "10.0.0.12", user, success=False)
    logs.logon(9_010, "10.0.0.11", "10.0.0.12", "cy")
    for time in beats(9_100):  # an allowed domain must not silence the proxy
        logs.through_proxy(time, "10.0.0.12", "c2.evil.com", "192.0.2.1")
        logs.through_proxy(time + 20, "10.0.0.20", "poll.good.com", "192.0.2.2")
    logs.flow(14_000, "10.0.0.12", "10.0.0.13", 3389)
    logs.through_proxy(20_000, "10.0.0.13", "drop.evil.com", "192.0.2.1", sent=3e8)
    for number in range(60):  # which the resolver passes on
        name = f"{noise(number)[:40]}.tunnel.net"
        logs.lookup(5_000 + 7 * number, "10.0.0.14", name, "10.9.9.9")
        logs.lookup(5_000.1 + 7 * number, RESOLVER, name, "10.9.9.9", server="192.0.2.53")
    for number in range(15):
        logs.lookup(6_000 + number, "10.0.0.15", f"{noise(number)[:12]}.com")
    for number, time in enumerate(beats(3_000)):
        logs.visit(time, "10.0.0.16", "cdn.rotating.org", f"198.51.100.{number}")
        logs.visit(time, "10.0.0.17", "www.good.com", "192.0.2.7", looked_up=False)  # forged
        logs.visit(time, "10.0.0.18", "www.good.com", "192.0.2.2")
        logs.visit(time, "10.0.0.19", "update.microsoft.com", "192.0.2.8")
    for number in range(25):
        logs.logon(7_000 + number, "10.0.0.21", "10.0.0.2", "root", success=False)
    for number in range(7):  # one password for all, in a log that leaves failures blank
        logs.logon(8_000 + number, "10.0.0.22", "10.0.0.3", f"u{number}", number == 4 or None)
    for number in range(8):
        logs.logon(16_000 + number, "10.0.0.23", f"10.0.2.{number}", "dee")
    return logs


def test_an_attack_is_found_told_in_order_and_triaged(gw, client, name, file, found):
    gw.load(file(attacked_network().text(), "zeek.json"), dataset=name)
    gw.train("anomalies", name, allow=["good.com"])
    assert found() == {
        *("10.0.0.11 spraying", "10.0.0.11 hop 10.0.0.12", "10.0.0.12 beacon evil.com"),
        *("10.0.0.12 hop 10.0.0.13", "10.0.0.13 upload evil.com", "10.0.0.14 tunnel tunnel.net"),
        *("10.0.0.15 dga", "10.0.0.16 beacon rotating.org", "10.0.0.17 beacon 192.0.2.7"),
        *("10.0.0.21 guessing 10.0.0.2", "10.0.0.22 spraying", "10.0.0.23 sweep"),
    }
    (spray,) = gw.explain("CORP\\U4", dataset=name)["incidents"]
    assert spray["reasons"][0].endswith("6 accounts, such as u0, u1, u2, and then logged on as u4")
    attack = gw.report("attacks", name)
    assert list(attack.entityId) == ["10.0.0.11", "10.0.0.12", "10.0.0.13"]
    assert list(attack.techniques)[1:] == [["T1021.001", "T1071.001"], ["T1048"]]
    assert attack.reasons[1][0].startswith("called c2.evil.com on port 443 30 times")
    assert sum(map(len, gw.report("attack_graph", name).steps)) == 2
    clients = gw.report("domain_clients", name, id="c2.evil.com").set_index("client").requests
    assert clients.to_dict() == {"10.0.0.12": 30, PROXY: 0, "10.0.0.13": 1}
    in_browser = run_saved_query(client, name, "domain_clients", "C2.evil.com")
    assert {row["client"] for row in in_browser} == set(clients.index)
    (logons,) = gw.report("user_logons", name, id="cy").itertuples()
    assert (logons.host, logons.succeeded, logons.failed) == ("10.0.0.12", 1, 1)
    assert gw.report("top_threats", name).entityId.is_unique
    assert gw.explain("10.0.0.13", dataset=name)["incidents"][0]["after"] == ["10.0.0.12"]
    gw.query(
        """MATCH (a:Entity {dataset: $name}), (b:Entity {dataset: $name, entityId: '10.0.0.2'})
        WHERE a.entityId IN ['10.0.0.13', '10.0.0.30'] CREATE (a)-[:PREDICTED_LINK]->(b)""",
        write=True,
        name=name,
    )
    assert list(gw.report("attack_forecast", name).source) == ["10.0.0.13"]

    gw.label("10.0.0.15", "benign", dataset=name)
    gw.incident(incident_of(gw, name, "10.0.0.14"), "dismissed", until="2026-01-06")
    gw.incident(incident_of(gw, name, "10.0.0.21"), "dismissed", until="2026-01-04")
    result = gw.train("anomalies", name, allow=["good.com", "rotating.org:443", "192.0.2.7:80"])
    assert (result["allowedIncidents"], result["newIncidents"]) == (1, 1)
    hosts = {signal.split()[0].rpartition(".")[2] for signal in found()}
    assert hosts == {"11", "12", "13", "17", "21", "22", "23"}


@pytest.mark.slow
def test_a_dismissal_follows_the_machine_and_not_its_address(gw, name, file, found):
    def day(number, leases):
        logs = Logs().browsing(number)
        for machine, address in leases.items():
            logs.lease(number * 86_400, f"aa:bb:cc:00:00:0{machine}", address)
            for time in beats(number * 86_400 + 3_000):
                logs.flow(time, address, "192.0.2.1")
        gw.load(file(logs.text(), f"{number}.json"), dataset=name)

    day(0, {1: "10.0.0.41"})
    gw.train("anomalies", name)
    gw.intel(file("192.0.2.1\n", "feed.txt"), dataset=name)
    for incident_id in gw.report("incidents", name).incidentId:
        gw.incident(incident_id, "dismissed")
    day(1, {1: "10.0.0.12", 2: "10.0.0.41"})
    gw.predict(name)
    assert found() == {"10.0.0.41 beacon 192.0.2.1", "10.0.0.41 intel 192.0.2.1"}
    gw.drop(name, before="2026-01-06T00:30")  # which is after the leases that are in force
    assert gw.predict(name)["tasks"][0]["newIncidents"] == 0


def test_indicators_match_past_and_later_traffic(gw, cli, name, file, found):
    logs = Logs()
    logs.through_proxy(10, "10.0.0.11", "c2.evil.com", "192.0.2.1")
    logs.flow(20, "10.0.0.12", "198.51.100.7")
    logs.flow(30, "198.51.100.8", "10.0.0.12")
    logs.lookup(40, "10.0.0.13", "a.c2.bad.org")
    logs.lookup(50, "10.0.0.14", "www.bad.org")
    logs.lookup(60, "10.0.0.13", "c2.bad.org", "203.0.113.9")
    logs.flow(70, "10.0.0.15", "203.0.113.9")
    gw.load(file(logs.text(), "first.json"), dataset=name)
    feed = file("192.0.2.1\n198.51.100.0/24\nc2.bad.org\n", "feed.txt")
    assert "5 new, 0 earlier" in cli("intel", feed, file("# none today\n"), "--dataset", name).out
    assert found() == {
        *("10.0.0.11 intel 192.0.2.1", "10.0.0.13 intel c2.bad.org", "10.0.0.15 intel c2.bad.org"),
        *("10.0.0.12 intel 198.51.100.0/24", "198.51.100.8 intel 198.51.100.0/24"),
    }
    gw.incident(incident_of(gw, name, "10.0.0.12"), "closed")
    gw.incident(incident_of(gw, name, "10.0.0.13"), "dismissed")
    assert gw.intel(feed, dataset=name)["newIncidents"] == 0

    logs.flow(100, "10.0.0.12", "198.51.100.7")
    logs.lookup(110, "10.0.0.13", "c2.bad.org")
    (returned,) = gw.load(file(logs.text(), "grown.json"), dataset=name)["intel"]["top"]
    reason = "contacted 198.51.100.7 in 1 event; 198.51.100.0/24 is listed in feed.txt"
    assert (returned["entityId"], returned["reason"]) == ("10.0.0.12", reason)
    assert gw.intel(dataset=name, forget="feed.txt")["forgotten"] == 3


def test_paths_respect_time(gw, load, name):
    events = "source,target,time\na,b,5\nb,vault,4\nb,c,6\nb,c,1\nc,vault,7\nlate,c,8\n"
    load(events, nodes="id,label\na,mule\nlate,mule\n")
    (path,) = gw.report("paths", name, id="vault").path
    assert [event["time"] for event in path.relationships] == [5, 6, 7]


def test_apt29s_three_steps_are_one_attack(gw, name, public_data, found):
    gw.load(public_data / "apt29", dataset=name)
    gw.train("anomalies", name, internal=["10.0.0.0/16"])
    assert found() == {
        "10.0.1.4 long-connection 192.168.0.5",
        "10.0.1.4 hop 10.0.1.6",
        "10.0.1.6 beacon 192.168.0.4",
    }
    assert len(gw.report("attacks", name)) == 3


@pytest.mark.slow
def test_evidenceforges_breached_hosts_are_blamed_and_no_other(gw, name, public_data, found):
    gw.load(public_data / "evidenceforge/logs", dataset=name)
    gw.train("anomalies", name)
    blamed = gw.report("incidents", name).query("scope == 'internal'").entityId
    assert set(blamed) == {f"10.10.{host}" for host in ("3.10", "2.30", "1.99", "1.35", "2.10")}
    assert "10.10.1.35 upload westbridge-services.net" in found()
    assert len(gw.report("attacks", name)) >= 3
