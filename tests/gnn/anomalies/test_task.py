"""Each signal's evidence, the temporal network, and the choice of incidents, on arrays."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cypher.errors import InputError
from gnn.anomalies.findings import Finding, Interval
from gnn.anomalies.flow_reasons import REASONS
from gnn.anomalies.incidents import Incident, grouped, within_budget
from gnn.anomalies.scope import Scope
from gnn.anomalies.tuning import QUERIES
from gnn.graph import Categorical, Columns, Entities, Events, Graph
from tests.graphs import community_graph, flows, office_day
from tests.tasks import anomalies

HOST = "10.0.0.7"
STRANGERS = [f"10.0.1.{n}" for n in range(1, 41)]
JITTERED = 9000 + np.random.default_rng(0).uniform(45, 75, 50).cumsum()
BURST = 9000 + np.arange(40)
ZEEK_ROLES = {
    "port": ["resp_p"],
    "sent": ["orig_bytes"],
    "received": ["resp_bytes"],
    "duration": ["duration"],
    "connState": ["conn_state"],
    "sourceIsLocal": ["local_orig"],
}


def as_graph(rows, names=None):
    rows = rows.sort_values("ts")
    codes, keys = pd.factorize(np.r_[rows["id.orig_h"], rows["id.resp_h"]])
    categories = {name: pd.factorize(rows[name].astype(str)) for name in ("resp_p", "conn_state")}
    columns = Columns(
        {name: rows[name].to_numpy(float) for name in rows if name.endswith(("bytes", "tion"))},
        {name: Categorical(own, tuple(values)) for name, (own, values) in categories.items()},
    )
    named = np.array([(names or {}).get(key, "") for key in keys], object)
    entities = Entities(
        np.array(keys, object), np.full(len(keys), -1), names=named, resolved_names=named
    )
    time = rows.ts.to_numpy(float)
    events = Events(*codes.reshape(2, -1), time, time, columns)
    return Graph(entities, events, dated=True, roles=ZEEK_ROLES)


def found(graph, **options):
    result = anomalies.score(anomalies.train(graph, **options).model, graph, **options)
    return [
        (graph.entities.keys[incident.entity], *incident.reasons(result.reasons))
        for incident in result.triage([]).chosen
    ]


def in_office(*attacks, names=None):
    return as_graph(pd.concat([office_day(0), *attacks]), names)


@pytest.mark.parametrize(
    ("attack", "words"),
    [
        (
            flows(HOST, "10.0.1.1", 9000 + np.arange(90), 22),
            "made 90 connections to 10.0.1.1 on port 22; usually 0",
        ),
        (
            flows(HOST, STRANGERS, BURST, 3389, "S0"),
            "contacted 40 hosts on port 3389, 100% unanswered; usually ",
        ),
        (
            flows(HOST, "10.0.1.1", BURST, np.arange(1000, 1040), "REJ"),
            "tried 40 ports of 10.0.1.1, 100% unanswered",
        ),
        (
            flows(HOST, "192.0.2.9", 9000 + np.arange(90), 6667, "S0"),
            "made 90 connections to 192.0.2.9 on port 6667",
        ),
        (
            flows(HOST, "192.0.2.9", JITTERED, 443),
            "called 192.0.2.9 on port 443 50 times, about every 1 minute",
        ),
        (
            flows(HOST, STRANGERS[:12], BURST[:12], 445),
            "reached 12 internal hosts on port 445 for the first time; usually 0",
        ),
        (
            flows(HOST, "192.0.2.9", BURST[:4], 443, sent=5e7),
            "sent 200 MB to 192.0.2.9 on port 443; usually 0.0 MB",
        ),
    ],
)
def test_each_attack_is_one_incident_with_its_numbers(attack, words):
    ((entity, reason, *_),) = found(in_office(attack))
    assert entity == HOST and reason.startswith(words)


def test_faint_beacons_and_long_connections():
    random = np.random.default_rng(0)
    graph = in_office(
        flows("10.0.0.1", "192.0.2.1", 9000 + random.uniform(40, 160, 40).cumsum(), 443),
        flows("10.0.0.2", "192.0.2.2", JITTERED, 53),
        flows("10.0.0.3", "192.0.2.3", np.arange(0, 28_000, 300), 443),
        flows("10.0.0.4", "192.0.2.4", 9000 + random.exponential(0.6, 300).cumsum(), 8443),
        flows("192.0.2.5", "10.0.0.5", JITTERED, 80),
        flows("10.0.0.6", "192.0.2.6", [900.0], 4444).assign(duration=27_000),
        flows("10.0.0.8", "8.8.8.8", JITTERED, 53),
        flows("10.0.0.9", "192.0.2.9", 9000 + random.exponential(100, 40).cumsum(), 443),
        flows("10.0.0.10", "192.0.2.10", [900.0], 443).assign(duration=7_000),
    )
    reasons = dict(found(graph))
    assert reasons.keys() == {*(f"10.0.0.{n}" for n in (1, 2, 3, 4, 6)), "192.0.2.5"}
    assert reasons["10.0.0.4"].startswith("called 192.0.2.4 on port 8443 300 times in 3")
    assert reasons["10.0.0.6"].startswith("held a connection to 192.0.2.6 on port 4444 for 7.5 h")


def test_a_weak_finding_counts_on_a_host_that_a_suspect_has_reached():
    def weak(host):
        return flows(host, f"192.0.2.{host[-1]}", [20_000.0], 443).assign(duration=22_000)

    hops = [flows(HOST, "10.0.0.8", [15_000.0], 22), flows("10.0.0.1", "10.0.0.9", [15_000.0], 22)]
    hops += [flows(f"10.0.0.{n}", f"10.0.1.{n}", [12_000.0], 22) for n in range(20, 30)]
    attack = flows(HOST, "192.0.2.66", JITTERED, 443)
    graph = in_office(attack, *hops, weak("10.0.0.8"), weak("10.0.0.9"))
    assert {entity for entity, *_ in found(graph)} == {HOST, "10.0.0.8"}


def test_a_single_first_hop_is_an_incident_where_hosts_seldom_hop():
    hop = flows(HOST, "10.0.0.8", [86_400 + 9000.0], 3389)
    assert found(in_office(office_day(1), hop)) == [
        (HOST, "connected to 10.0.0.8 on port 3389 for the first time")
    ]


def test_a_flow_that_two_sensors_saw_counts_once():
    upload = flows(HOST, "192.0.2.9", [9000.0, 9001.5, 9100.0], 443, sent=1e8)
    graph = in_office(upload)
    is_upload = graph.events.columns.numbers["orig_bytes"] == 1e8
    graph = graph.with_events(
        source_port=np.where(is_upload, 50_000, 0), file=(graph.events.time == 9001.5).astype(int)
    )
    assert found(graph)[0][1].startswith("sent 200 MB")


def test_an_incident_starts_at_the_first_contact():
    graph = in_office(flows(HOST, "192.0.2.9", np.r_[500, 9000 + np.arange(90)], 6667, "S0"))
    result = anomalies.score(anomalies.train(graph).model, graph)
    assert [incident.start for incident in result.triage([]).chosen] == [500]


def test_a_busy_server_and_services_that_everyone_uses_are_no_incident():
    everyone = [f"10.0.0.{n}" for n in range(1, 31)]
    updates = [flows(host, "192.0.2.9", JITTERED, 443) for host in everyone]
    clock = flows(HOST, "192.0.2.123", JITTERED, 123, "S0")
    crowd = flows([f"198.51.{n // 200}.{n % 200}" for n in range(3000)], "10.0.0.2", 9000, 443)
    assert found(in_office(*updates, clock, crowd)) == []


def test_our_own_hosts_rank_before_a_louder_outsider():
    targets = [f"10.0.2.{n}" for n in range(1, 201)]
    graph = in_office(
        flows("192.0.2.66", targets, 9000, 22, "S0"), flows(HOST, STRANGERS, BURST, 22, "S0")
    )
    assert [entity for entity, *_ in found(graph)] == [HOST, "192.0.2.66"]
    assert found(graph, internal=["192.0.2.0/24"])[0][0] == "192.0.2.66"


@pytest.mark.parametrize("item", ["192.0.2.0/24", HOST, "8443", "example.com", "*.example.com"])
def test_the_allow_list_takes_networks_domains_and_ports(item):
    graph = in_office(
        flows(HOST, "192.0.2.9", JITTERED, 8443), names={"192.0.2.9": " a.example.com"}
    )
    assert "a.example.com (192.0.2.9)" in found(graph, allow=["ample.com", "443"])[0][1]
    assert found(graph, allow=[item]) == []


@pytest.mark.parametrize(
    ("names", "resolved"), [(" example.com", ""), (" bad.example example.com", " example.com")]
)
def test_a_domain_allows_no_host_that_only_claims_it_or_serves_others_too(names, resolved):
    graph = in_office(flows(HOST, "192.0.2.9", JITTERED, 8443), names={"192.0.2.9": names})
    graph = graph.with_entities(resolved_names=np.where(graph.entities.names != "", resolved, ""))
    assert [entity for entity, *_ in found(graph, allow=["example.com"])] == [HOST]


def test_an_allowed_domain_excuses_nothing_that_its_host_sends():
    graph = in_office(flows(HOST, "192.0.2.9", JITTERED, 8443), names={HOST: " pc.example.com"})
    assert len(found(graph, allow=["example.com"])) == 1


def test_an_outbreak_is_no_common_service():
    hosts = [f"10.0.0.{n}" for n in range(1, 7)]
    graph = in_office(*(flows(host, "192.0.2.9", JITTERED, 443) for host in hosts))
    assert sorted(entity for entity, *_ in found(graph)) == hosts


def test_a_public_address_that_ends_in_255_is_no_broadcast():
    calls = (flows(HOST, target, JITTERED, 8443) for target in ("192.0.2.255", "10.0.0.255"))
    ((_, reason),) = found(in_office(*calls))
    assert "192.0.2.255" in reason


def test_a_small_network_has_beacons_on_web_ports_too():
    browsing = office_day(0).query("`id.orig_h` in ['10.0.0.1', '10.0.0.2']")
    graph = as_graph(pd.concat([browsing, *[flows(HOST, "192.0.2.9", JITTERED, 443)] * 3]))
    assert [entity for entity, *_ in found(graph)] == [HOST]


def test_what_counts_as_internal():
    graph = in_office()
    assert Scope.of(graph, [], []).wording == "the private address ranges"
    marks = {"local_orig": Categorical((graph.events.source == 0).astype(int), ("F", "T"))}
    marked = replace(graph, events=replace(graph.events, columns=Columns({}, marks)))
    assert np.flatnonzero(Scope.of(marked, [], []).is_internal).tolist() == [0]
    assert Scope.of(community_graph(), [], []).wording == "every entity"
    with pytest.raises(InputError, match=r"--internal 10\.0\.0\.0/40: give a network"):
        Scope.of(graph, ["10.0.0.0/40"], [])


def with_transfers(graph, source, target, amount, time=6000):
    events, time = graph.events, np.full(len(source), time, float)
    amounts = Columns({"amount": np.r_[events.columns.numbers["amount"], amount]})
    ends, times = (
        (np.r_[events.source, source], np.r_[events.target, target]),
        np.r_[events.time, time],
    )
    return replace(graph, events=Events(*ends, times, times, amounts))


def test_bursts_and_money_passed_on():
    source, target = [7] * 40 + [1, 9], [*range(100, 140), 9, 2]
    graph = with_transfers(community_graph(), source, target, [1] * 40 + [5000, 4800])
    reasons = dict(found(graph))
    assert reasons["e0007"].startswith("dealt with 4")
    assert "passed on 96% of it" in reasons["e0009"]


def hourly(attack):
    """Return the first reason of the one incident that an attack in three parts gives."""
    rows = pd.concat([office_day(0), *(attack(hour, 7200 + 3600 * hour) for hour in range(3))])
    ((entity, *reasons),) = found(as_graph(rows), window="1h")
    assert entity == HOST
    return reasons[0]


def others(hour, count):
    return [f"10.0.{hour + 1}.{n}" for n in range(1, count + 1)]


@pytest.mark.parametrize(
    ("attack", "words"),
    [
        (
            lambda hour, at: flows(HOST, "192.0.2.9", at + np.arange(100 + hour) / 9, 6667, "S0"),
            "made 303 connections to 192.0.2.9 on port 6667, 100% unanswered",
        ),
        (
            lambda hour, at: flows(
                HOST, "10.0.1.1", at + 3e5 * hour + np.arange(5 if hour == 1 else 200), 22
            ),
            "made 405 connections to 10.0.1.1 on port 22",
        ),
        (
            lambda hour, at: flows(HOST, others(hour, 20), at, 3389, "S0"),
            "contacted 60 hosts on port 3389, 100% unanswered",
        ),
        (
            lambda hour, at: flows(HOST, "10.0.1.1", at, np.arange(30) + 20 * hour + 999, "REJ"),
            "tried 70 ports of 10.0.1.1, 100% unanswered",
        ),
        (
            lambda hour, at: flows(HOST, others(hour, 12), at, 445),
            "reached 36 internal hosts on port 445 for the first time",
        ),
        (
            lambda hour, at: flows(HOST, "192.0.2.9", at + 3e5 * hour + JITTERED, 8443),
            "called 192.0.2.9 on port 8443 150 times, about every 1 minute",
        ),
        (
            lambda hour, at: flows(HOST, "192.0.2.9", [at + 3e5 * hour], 443, sent=1e8),
            "sent 300 MB to 192.0.2.9 on port 443",
        ),
    ],
)
def test_a_reason_counts_the_incidents_whole_period(attack, words):
    assert hourly(attack).startswith(words)


def test_money_is_counted_over_the_whole_period():
    graph, new = community_graph(), np.arange(300, 420)
    keys = np.array([f"e{index:04}" for index in range(420)], object)
    graph = replace(graph, entities=Entities(keys, np.full(420, -1)))
    for time, payees in ((6000, new[10:50]), (7000, new[50:110])):
        source, target = [300] * len(payees) + [302, 301], [*payees, 301, 303]
        graph = with_transfers(graph, source, target, [1] * len(payees) + [time, time - 130], time)
    graph = with_transfers(graph, [300, 302] * 20, [1, 301] * 20, [1, 1] * 20, np.arange(40) * 100)
    reasons = dict(found(graph, window="50"))
    assert reasons["e0300"].startswith("dealt with 100 accounts")
    assert reasons["e0301"].startswith("received 13,000 and passed on 98%")


def test_each_sensor_of_a_dataset_is_read_by_its_own_columns():
    zeek = in_office(flows(HOST, STRANGERS, BURST, 3389, "S0"))
    events, hosts = zeek.events, np.flatnonzero(np.isin(zeek.entities.keys, STRANGERS))
    other = int(np.flatnonzero(zeek.entities.keys == "10.0.0.8")[0])
    # A sensor that logs each direction apart: no replies, and yet no failures.
    one_way = {"dp": np.full(40, 80.0), "ibyt": np.full(40, 90.0), "obyt": np.zeros(40)}
    site = np.flatnonzero(zeek.entities.keys == "203.0.113.1").repeat(40)
    upload = one_way | {"dp": np.full(40, 8443.0), "ibyt": np.full(40, 1e7)}
    for source, target, numbers in ((hosts[0], site, one_way), (other, site, upload)):
        time = BURST.astype(float)
        events = events.joined(Events(np.full(40, source), target, time, time, Columns(numbers)))
    second = {"port": "dp", "sent": "ibyt", "received": "obyt"}
    roles = ZEEK_ROLES | {role: [*ZEEK_ROLES[role], name] for role, name in second.items()}
    reasons = dict(found(replace(zeek, events=events, roles=roles)))
    assert reasons.keys() == {HOST, "10.0.0.8"}
    assert reasons["10.0.0.8"].startswith("sent 400 MB to 203.0.113.1")


def test_repeated_rare_amounts_raise_the_score_of_both_ends():
    graph = with_transfers(community_graph(), [7] * 12, [8] * 12, [900] * 12)
    scored = anomalies.score(anomalies.train(graph).model, graph)
    assert set(np.argsort(-scored.score)[:2]) == {7, 8}
    assert len(np.unique(scored.score)) > 200  # so that it ranks the quiet accounts too


def test_the_network_learns_and_finds_what_it_cannot_reconstruct():
    graph = with_transfers(community_graph(), [7] * 250, np.arange(50, 300), np.ones(250))
    graph = replace(graph, events=replace(graph.events, columns=Columns()))
    trained = anomalies.train(graph)
    losses = trained.metrics["curves"]["GConvGRU"]["loss"]
    assert trained.metrics["detector"] == "network" and losses[-1] < losses[0] / 2
    scored = anomalies.score(trained.model, graph)
    assert scored.score.argmax() == 7 and "amount" in scored.lacking_roles
    incident = scored.triage([]).chosen[0]
    events = graph.events
    during = (events.source == 7) & (incident.start <= events.time) & (events.time <= incident.end)
    as_count = [replace(incident.findings[0], feature=0)]
    reason = scored.reasons["unusual"](as_count, Interval(incident.start, incident.end))
    assert incident.entity == 7 and reason.startswith(f"had {during.sum()} events started")
    with pytest.raises(InputError, match="evidence needs"):
        anomalies.train(graph, detector="evidence")


def finding(entity, signal, start, weight=10):
    return Finding(entity, signal, "", start, start + 1, weight, [])


def reconciled(findings, stored=(), seen_until=-np.inf, budget=20):
    incidents, is_internal = grouped(findings, list(stored), window=10), np.ones(99, bool)
    return within_budget(incidents, is_internal, budget, lambda new: new.end <= seen_until).chosen


def test_neighbouring_windows_merge_and_distant_ones_do_not():
    incidents = reconciled(
        [finding(1, "scan", 0), finding(1, "probe", 9), finding(1, "upload", 99)]
    )
    assert [incident.keys for incident in incidents] == [{"scan", "probe"}, {"upload"}]


def test_a_common_signal_leaves_room_for_a_rare_one():
    findings = [*(finding(n, "scan", 0, 1000) for n in range(50)), finding(60, "beacon", 0)]
    assert 60 in [incident.entity for incident in reconciled(findings)]


def test_the_same_events_add_no_incident_but_new_ones_do():
    findings = [finding(n, "scan", 0, 100 - n) for n in range(5)]
    stored = [Incident(n, 0, 1, {"scan"}, f"id {n}") for n in range(2)]
    incidents = reconciled([*findings, finding(9, "scan", 50)], stored, seen_until=10, budget=2)
    assert [(i.entity, i.id) for i in incidents] == [(0, "id 0"), (1, "id 1"), (9, None)]


def test_every_signal_that_can_raise_an_incident_has_words():
    assert {query.signal for query in QUERIES.values() if query.needed < np.inf} == set(REASONS)
