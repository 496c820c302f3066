"""Evidence as statements about the graph. Each names things, and a query can check its numbers."""

import math
from typing import NamedTuple

import numpy as np

from gnn.explanations.evidence import Fact
from gnn.graph import THREAT
from gnn.graph.identifiers import Identifier
from gnn.nodes.explain.phrases import Phrasebook, percentage
from gnn.nodes.explain.surroundings import ANY_PARTNER, ITSELF, Surroundings, Whose
from gnn.nodes.features.feature import Feature
from gnn.nodes.features.sharing import sharers_feature
from gnn.support.arrays import Array
from gnn.support.wording import counted

_UNNAMED_TYPES = ("", "threat")
_SHARE_WITH_TIE, _SHARE_WITH_FAR_TIE = 0.02, 0.2  # rough guesses, which only order the reasons


class Statement(NamedTuple):
    """What becomes a `Fact`. It is quicker to make, and a long queue needs a great many."""

    text: str
    feature: str
    value: float
    typical: float
    share: float  # of the benign entities, of which about as much could be said
    about: str | None = None

    def as_fact(self) -> Fact:
        return Fact.model_validate(self._asdict())


class Statements:
    """Each method returns None where it has nothing to say that sets the entity apart."""

    def __init__(self, surroundings: Surroundings, features: list[Feature]) -> None:
        self._around, self._features = surroundings, features
        self._book = Phrasebook(surroundings.graph)
        self._phrases = [self._book.phrase(feature) for feature in features]

    def of_feature(self, entity: int, whose: Whose, index: int, sign: float) -> Statement | None:
        """State a feature that lies on this side of the usual: its own, or that of a partner."""
        if whose == ITSELF:
            is_of_sharing = self._features[index].family == "sharing" and sign > 0
            named = self._shared_identifier(entity, index) if is_of_sharing else None
            return named or self._compared(entity, whose, index, sign)
        if not len(others := self._others(entity, whose)):
            return None
        values = np.fmax(sign * self._around.profile[others, index], -np.inf)  # without NaN
        other = int(others[values.argmax()])
        if not (found := self._compared(other, whose, index, sign)):
            return None
        key, is_threat = self._around.key(other), bool(self._around.label[other] == THREAT)
        link = self._book.dealing(whose) if isinstance(whose, str) else f"shares a {whose[0]} with"
        return found._replace(
            text=f"{link} {'the known threat ' * is_threat}{key}, which {found.text}",
            feature=f"{found.feature}, of a partner",
            share=1 - (1 - found.share) ** len(others),  # among many, one is bound to stand out
            about=key,
        )

    def of_known_threats(self, entity: int) -> Statement | None:
        """State the closest tie to known threats: an identifier, events, or a common partner."""
        shared = {
            identifier: threats
            for identifier, others in self._around.shared(entity).items()
            if len(threats := self._threats(np.array(others)))
        }
        if shared:
            identifier = max(sorted(shared), key=lambda each: len(shared[each]))
            return self._tie(
                f"shares {_spelt(identifier)} with", shared[identifier], _SHARE_WITH_TIE
            )
        directions = self._around.graph.neighbours
        near = {way: self._threats(self._around.partners(entity, way)) for way in directions}
        direction = max(near, key=lambda way: len(near[way]))
        if len(near[direction]):
            return self._tie(self._book.dealing(direction), near[direction], _SHARE_WITH_TIE)
        return self._through_a_partner(entity)

    def _through_a_partner(self, entity: int) -> Statement | None:
        """Name the partner whose own partners are most often known threats, and so no mere hub."""
        around = self._around
        partners = around.partners(entity, ANY_PARTNER)
        partners = partners[partners < len(around.threats_beside)]
        threats = around.threats_beside[partners] - (around.label[entity] == THREAT)
        if not (threats > 0).any():
            return None
        bounds = around.graph.partners.indptr
        partner = int(partners[np.argmax(threats / (1 + bounds[partners + 1] - bounds[partners]))])
        theirs = around.partners(partner, ANY_PARTNER)
        dealt = self._book.dealing(ANY_PARTNER)
        link = f"{dealt} {around.key(partner)}, which {dealt}"
        return self._tie(link, self._threats(theirs[theirs != entity]), _SHARE_WITH_FAR_TIE)

    def _tie(self, link: str, threats: Array, share: float) -> Statement:
        example = int(threats.min())
        key, threat_type = self._around.key(example), self._around.threat_type(example)
        named = key if threat_type in _UNNAMED_TYPES else f"{key} ({threat_type})"
        whom = (
            f"{len(threats):,} known threats, such as" if len(threats) > 1 else "the known threat"
        )
        text = f"{link} {whom} {named}"
        return Statement(text, "known threats", len(threats), 0, share, key)

    def _shared_identifier(self, entity: int, index: int) -> Statement | None:
        feature, shared = self._features[index], self._around.shared(entity)
        of_kind = [each for each in shared if sharers_feature(each[0]).name == feature.name]
        if not (candidates := sorted(of_kind or shared)):
            return None
        threats = {each: self._threats(np.array(shared[each])) for each in candidates}
        identifier = max(candidates, key=lambda each: (len(threats[each]), len(shared[each])))
        link = f"shares {_spelt(identifier)} with"
        if len(threats[identifier]):
            return self._tie(link, threats[identifier], _SHARE_WITH_TIE)
        others, key = len(shared[identifier]), self._around.key(min(shared[identifier]))
        whom = f"{counted('{other}', others)}, such as {key}" if others > 1 else key
        usual = self._around.usual(ITSELF, index)
        share = usual.share_as_far(float(self._around.profile[entity, index]), 1)
        return Statement(f"{link} {whom}", feature.words, others, usual.median, share, key)

    def _compared(self, entity: int, whose: Whose, index: int, sign: float) -> Statement | None:
        feature, phrase = self._features[index], self._phrases[index]
        value = float(self._around.profile[entity, index])
        usual = self._around.usual(whose, index)
        peers = "benign entities" + "' partners" * (whose != ITSELF)
        if feature.unit == "yes or no" and abs(value - usual.mean) > 0.5:
            having = feature.words.replace(f"{feature.column} is", f"{feature.column}", 1)
            verb, typical, sign = "has" if value else "lacks", usual.mean, value - usual.mean
            text = f"{verb} {having}; {percentage(typical)} of {peers} have it"
        elif phrase is None or math.isnan(value):
            return None
        elif math.isnan(typical := usual.median):
            text = f"{phrase.of(value)}; {peers} have no such value"
        elif sign * (value - typical) > 0 and phrase.unit(value) != phrase.unit(typical):
            text = f"{phrase.of(value)}; usually {phrase.unit(typical)}"
        else:
            return None
        return Statement(text, feature.words, value, typical, usual.share_as_far(value, sign))

    def _others(self, entity: int, whose: Whose) -> Array:
        if isinstance(whose, str):
            return self._around.partners(entity, whose)
        shared = self._around.shared(entity).items()
        return np.unique(
            [user for (kind, _), users in shared if kind == whose[0] for user in users]
        )

    def _threats(self, entities: Array) -> Array:
        return np.asarray(entities[self._around.label[entities] == THREAT])


def _spelt(identifier: Identifier) -> str:
    return " ".join(identifier)
