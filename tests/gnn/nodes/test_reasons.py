"""Every number and name in a reason is true of the graph, as pandas works it out."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gnn.graph import KIND, THREAT, Categorical, Columns
from gnn.learning.devices import CPU
from gnn.nodes.explain.statements import Statements
from gnn.nodes.explain.surroundings import ITSELF, Surroundings
from gnn.nodes.inputs import EntityInputs
from gnn.nodes.review import most_telling
from tests.graphs import community_graph, mule_graph
from tests.tasks import nodes

NUMBER = r"([\d,.]+(?:%| kB| MB)?)"
UNITS = {"%": 0.01, " kB": 1e3, " MB": 1e6}


def read(text):
    digits, unit = re.fullmatch(r"([\d,.]+)(.*)", text).groups()
    return float(digits.replace(",", "")) * UNITS.get(unit, 1)


class Truth:
    """What each sentence would say of every entity, from a table of the events."""

    def __init__(self, graph):
        keys, events = graph.entities.keys, graph.events
        self.label = pd.Series(graph.entities.label, keys)
        table = {"source": keys[events.source], "target": keys[events.target], "time": events.time}
        table |= events.columns.numbers | {
            k: v.text() for k, v in events.columns.categories.items()
        }
        self.events = events = pd.DataFrame(table)
        pairs = events[["source", "target"]].drop_duplicates().set_axis(["who", "partner"], axis=1)
        back = pairs.set_axis(["partner", "who"], axis=1)
        both = pd.concat([pairs, back])
        self.links = {
            "out": pairs,
            "in": back,
            "any": both.drop_duplicates().query("who != partner"),
        }
        self.sentences = self._of_structure(both) | self._of_events("out") | self._of_events("in")

    def _of_structure(self, both):
        circle = {key: set() for key in self.label.index}
        circle |= self.links["any"].groupby("who").partner.agg(set).to_dict()
        common = {k: np.array([len(own & circle[p]) for p in own]) for k, own in circle.items()}
        jaccard = {
            key: [len(own & circle[p]) / len(own | circle[p]) for p in own] or [0]
            for key, own in circle.items()
        }
        size = pd.Series(circle).map(len)
        found = {
            "has # partners?": size,
            "deals both ways with # partners?": self._filled(
                both[both.duplicated()].who.value_counts()
            ),
            "has # partners? with no link to its others": pd.Series(common).map(
                lambda c: sum(c == 0)
            ),
            "has partners who deal with each other in # of pairs": pd.Series(common).map(sum)
            / (size * (size - 1)).clip(lower=1),
            "has on average # of contacts in common with a partner": pd.Series(jaccard).map(
                np.mean
            ),
            "has # of contacts in common with its closest partner": pd.Series(jaccard).map(max),
        }
        for way, dealt in DEALT.items():
            links = self.links[way]
            for onward, noun in (("out", "recipient"), ("in", "sender")):
                theirs = links.partner.map(self.links[onward].who.value_counts())
                paths = self._filled(theirs.groupby(links.who).sum())
                found[f"{dealt} partners whose {noun}s add up to #"] = paths
            going, length = self.label.index, 0
            for _ in range(12):
                going = links.who[links.partner.isin(going)]
                length += self.label.index.isin(going)
            verb = "starts" if way == "out" else "ends"
            found[f"{verb} a path of # steps?(?: or more)?"] = pd.Series(length, self.label.index)
        return found

    def _of_events(self, way):
        who, whom = ("source", "target") if way == "out" else ("target", "source")
        groups, noun = self.events.groupby(who), "(?:payment|connection|event)"
        did = "(?:made|opened|sent)" if way == "out" else "received"
        gaps = groups.time.diff().groupby(self.events[who])
        found = {
            f"{did} # {noun}s?": self._filled(groups.size()),
            f"{DEALT[way]} # partners?": self._filled(groups[whom].nunique()),
            f"{did} # {noun}s? per partner": groups.size() / groups[whom].nunique(),
            f"{did} {noun}s over # steps?": self._filled(gaps.sum()),
            f"{did} {noun}s # steps? apart on average": gaps.mean(),
            f"{did} {noun}s at intervals that vary by # steps?": gaps.std(ddof=0),
            f"{did} {noun}s with a shortest pause of # steps?": gaps.min(),
            f"{did} {noun}s with a longest pause of # steps?": gaps.max(),
        }
        for column, verbs in MOVED.items():
            if column in self.events:
                values, moved = groups[column], verbs[way == "in"]
                found |= {
                    f"{moved} #(?: bytes?)? in all": self._filled(values.sum()),
                    f"{moved} #(?: bytes?)? per {noun} on average": values.mean(),
                    f"{moved} amounts that vary by #(?: bytes?)? per {noun}": values.std(ddof=0),
                    f"{moved} #(?: bytes?)? in the smallest {noun}": values.min(),
                    f"{moved} #(?: bytes?)? in the largest {noun}": values.max(),
                }
        if "port" in self.events:
            to = "to" if way == "out" else "on"
            found[f"{did} {noun}s {to} # ports?"] = self._filled(groups.port.nunique())
            for port in self.events.port.unique():
                share = (self.events.port == port).groupby(self.events[who]).mean()
                found[f"{did} # of its {noun}s {to} port {port}"] = share
        return found

    def _filled(self, values):
        return values.reindex(self.label.index, fill_value=0)

    def check(self, key, reason):
        benign = self.label.index[self.label == 0]
        if tie := re.fullmatch(
            r"(.*) (?:(\d+) known threats, such as|the known threat) (\S+)", reason
        ):
            return self._check_tie(key, *tie.groups())
        if about := re.fullmatch(r"(.*?) (the known threat )?(e\d+), which (.*)", reason):
            links = self.links[way_of(about[1])]
            assert about[3] in set(links.partner[links.who == key])
            assert bool(about[2]) == (self.label[about[3]] == THREAT)
            key, reason, benign = about[3], about[4], links.partner[links.who.isin(benign)]
        ((values, shown),) = [
            (values, found.groups())
            for sentence, values in self.sentences.items()
            if (
                found := re.fullmatch(
                    rf"{sentence.replace('#', NUMBER)}; usually {NUMBER}.*", reason
                )
            )
        ]
        usual = values.reindex(benign).quantile(0.5, "lower")
        rounding = 0.5 if "step" in reason or "byte" in reason else 0
        assert list(map(read, shown)) == pytest.approx([values[key], usual], 0.006, rounding), (
            reason
        )
        assert shown[0] != shown[1]

    def _check_tie(self, key, link, count, example):
        subject = key
        if through := re.fullmatch(r"dealt with (e\d+), which (.*)", link):
            assert through[1] in set(self.links["any"].query("who == @key").partner)
            subject, link = through.groups()
        links = self.links[way_of(link)]
        partners = set(links.partner[links.who == subject]) - {key}
        threats = {partner for partner in partners if self.label[partner] == THREAT}
        assert len(threats) == int(count or 1) and example in threats


DEALT = {
    "out": "(?:paid|connected to|sent to)",
    "in": "(?:was paid by|was contacted by|received from)",
}
MOVED = {
    "amount": ("paid", "was paid"),
    "up": ("sent", "was sent"),
    "down": ("downloaded", "served"),
}


def way_of(verb):
    return next((way for way, pattern in DEALT.items() if re.fullmatch(pattern, verb)), "any")


def flow_graph():
    graph = community_graph(150, 1200)
    size, ports = graph.events.columns.numbers["amount"], np.arange(1200) % 7 % 3
    numbers = {"up": (900 * size).round(), "down": (4e5 / (size + 0.1)).round()}
    columns = Columns(numbers, {"port": Categorical(ports, ("443", "445", "22"))})
    roles = {"sent": ["up"], "received": ["down"], "port": ["port"]}
    return replace(graph.with_events(columns=columns), roles=roles)


def statements_of(graph):
    inputs = EntityInputs.fit(graph, CPU)
    surroundings = Surroundings(graph, inputs.profile, graph.entities.label)
    return Statements(surroundings, inputs.encoding.features), inputs.encoding


@pytest.mark.parametrize("graph", [community_graph(150, 400), flow_graph()], ids=["money", "flows"])
def test_whatever_can_be_said_is_true(graph):
    (statements, encoding), truth, said = statements_of(graph), Truth(graph), set()
    for index, feature in enumerate(encoding.features):
        for entity in range(index % 30, 150, 30):
            whose = (ITSELF, "out", "in", ITSELF, "any")[entity // 30]
            for sign in (-1, 1):
                if fact := statements.of_feature(entity, whose, index, sign):
                    truth.check(graph.entities.keys[entity], fact.text)
                    assert sign * (fact.value - fact.typical) > 0
                    said.add(feature.name)
    assert len(said) > 0.6 * len(encoding.features)
    ties = {key: statements.of_known_threats(row) for row, key in enumerate(graph.entities.keys)}
    for key, tie in ties.items():
        if tie:
            truth.check(key, tie.text)
    assert sum(map(bool, ties.values())) > 100


def test_published_reasons_are_true_and_point_to_what_sets_threats_apart():
    graph = replace(mule_graph(), roles={"amount": ["amount"]})
    scored, truth = nodes.score(nodes.train(graph).model, graph), Truth(graph)
    for row in np.flatnonzero(scored.flagged):
        for reason in scored.reasons[row]:
            truth.check(graph.entities.keys[row], reason)
    # The mules that have yet to pay out stand out only by the large sums that they were paid.
    for first, *_ in scored.reasons[90:100]:
        value, usual = re.fullmatch(rf"was paid\D* {NUMBER} .*; usually {NUMBER}", first).groups()
        assert read(value) > 5 * read(usual)


def test_a_shared_identifier_is_named_with_its_known_threats():
    graph = community_graph(150, 400)
    devices = np.where(np.isin(np.arange(150), [0, 4, 8, 12, 13]), 1, 0)
    devices[1:4] = 2
    identifiers = Columns({}, {"device": Categorical(devices, ("", "285475", "7"))})
    names = Categorical((graph.entities.label == THREAT).astype(int), ("benign", "fraud"))
    statements, encoding = statements_of(
        graph.with_entities(identifiers=identifiers, label_name=names)
    )
    expected = "shares device 285475 with 3 known threats, such as e0000 (fraud)"
    assert statements.of_known_threats(4).text == expected
    sharing = encoding.column["others who share its device"]
    assert statements.of_feature(4, ITSELF, sharing, 1).text == expected
    fact = statements.of_feature(1, ITSELF, sharing, 1)
    assert fact.text == "shares device 7 with 2 others, such as e0002"


def test_shops_are_neither_the_payers_peers_nor_theirs_to_review():
    graph = community_graph(150, 900)
    graph = graph.with_events(
        source=graph.events.source % 50, target=50 + graph.events.target % 100
    )
    kinds = Columns({}, {KIND: Categorical((np.arange(150) >= 50).astype(int), ("User", "Shop"))})
    graph = graph.with_entities(columns=kinds, label=np.where(np.arange(150) < 5, THREAT, -1))
    statements, encoding = statements_of(graph)
    totals = np.bincount(graph.events.source, graph.events.columns.numbers["amount"])
    fact = statements.of_feature(
        totals.argmax(), ITSELF, encoding.column["out: total column amount"], 1
    )
    assert fact.typical == pytest.approx(np.median(totals[5:]))
    inputs = EntityInputs.fit(graph, CPU)
    assert set(most_telling(inputs, np.full(150, 0.5), np.arange(150), 0)) == set(range(5, 50))
