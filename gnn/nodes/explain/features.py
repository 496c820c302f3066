"""The features that raise an entity's score, found by making each family of them typical."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from gnn.explanations.evidence import Fact, log_odds
from gnn.nodes.explain.statements import Statement, Statements
from gnn.nodes.explain.surroundings import ANY_PARTNER, ITSELF, Surroundings, Whose
from gnn.nodes.inputs import EntityFeatures
from gnn.nodes.model import KindModel
from gnn.support.arrays import Array

_CELLS_PER_PASS = 4_000_000
_REASONS, _THOROUGH, _SHORTLIST = 3, 2_000, 8
_COMMONPLACE = 0.25  # what holds for more of the benign entities is told only for want of better
_SPARE = 4  # more facts are found than told, and the least telling dropped
_MOST_TRIED = 4  # of a family's columns, to find one that can be put into words
_NOTHING = "no single feature stands out"


class _Column(NamedTuple):
    """What a column of the model's table describes."""

    whose: Whose
    feature: int


class _Claim(NamedTuple):
    family: int
    effect: float  # on the log odds
    without: float  # the score, were the family typical
    statement: Statement

    @property
    def weight(self) -> float:
        """A claim tells by how far it raises the score and, above all, by how rare it is."""
        return -math.log(self.statement.share) * math.sqrt(self.effect)


class FeatureEvidence:
    """Weighs each family of features by scoring with the benign median in its place."""

    def __init__(self, model: KindModel, surroundings: Surroundings) -> None:
        self._model, self._typical, self._layout = model, model.typical, model.encoding.layout
        self._statements = Statements(surroundings, model.encoding.features)
        self._columns, self._families = _nameable_columns(model), _families(model)
        self._nameable = [np.intersect1d(own, list(self._columns)) for own in self._families]
        self._spoken_for = _spoken_for(model)
        # A row for each family, after one in which nothing is replaced.
        self._is_replaced = np.zeros((1 + len(self._families), len(self._typical)), bool)
        for row, columns in zip(self._is_replaced[1:], self._families, strict=True):
            row[columns] = True

    def reasons(self, rows: Array, features: EntityFeatures) -> list[list[str]]:
        """Return each entity's reasons in words.

        Past the first entities, only the families that mattered most to those are weighed.
        """
        first, rest = slice(_THOROUGH), slice(_THOROUGH, None)
        found = self._claims(rows[first], features.take(first), _REASONS + _SPARE)
        named = Counter(claim.family for claims in found for claim in claims[:_REASONS])
        shortlist = np.array([family for family, _ in named.most_common(_SHORTLIST)], int)
        found += self._claims(rows[rest], features.take(rest), _REASONS, shortlist)
        return [[c.statement.text for c in claims[:_REASONS]] or [_NOTHING] for claims in found]

    def facts(self, entity: int, features: EntityFeatures, most: int) -> list[Fact]:
        """Return the facts that tell most, of which the first are the entity's reasons."""
        (claims,) = self._claims(np.array([entity]), features, max(most, _REASONS + _SPARE))
        return [
            claim.statement.as_fact().replace(effect=claim.effect, score_without=claim.without)
            for claim in claims[:most]
        ]

    def _claims(
        self, rows: Array, features: EntityFeatures, most: int, families: Array | None = None
    ) -> list[list[_Claim]]:
        """State for each entity the families that raise its score most, the most telling first."""
        families = np.arange(len(self._families)) if families is None else families
        found, is_replaced = [], self._is_replaced[np.r_[0, 1 + families]]
        step = 1 + _CELLS_PER_PASS // is_replaced.size
        for start in range(0, len(rows), step):
            batch = features.take(slice(start, start + step))
            scores = self._scores_with_typical(batch, is_replaced)
            effects = log_odds(scores[:, :1]) - log_odds(scores[:, 1:])
            if (receivers := self._model.receivers) and receivers.gives_score:
                # Typical sending would hand such an entity to another model, which is no reason.
                is_unread = ~is_replaced[1:, receivers.columns].any(1)
                effects[np.ix_(self._model.has_sent_nothing(batch.table), is_unread)] = 0
            excess, merit = self._excess_and_merit(batch)
            for row, ranked in enumerate(np.argsort(-effects, kind="stable").tolist()):
                claims, entity = list[_Claim](), int(rows[start + row])
                for place in ranked:
                    family, effect = int(families[place]), float(effects[row, place])
                    if len(claims) == most or effect <= 0:
                        break
                    said = self._statement(entity, family, excess[row], merit[row])
                    if said and all(said.text != claim.statement.text for claim in claims):
                        claims.append(_Claim(family, effect, float(scores[row, 1 + place]), said))
                notable = [claim for claim in claims if claim.statement.share <= _COMMONPLACE]
                found.append(sorted(notable or claims, key=lambda claim: -claim.weight))
        return found

    def _scores_with_typical(self, features: EntityFeatures, is_replaced: Array) -> Array:
        """Return [entities, rows of `is_replaced`]."""
        table = np.where(is_replaced, self._typical, features.table[:, None])
        rest = (part.repeat(len(is_replaced), 0) for part in features[1:])
        copies = EntityFeatures(table.reshape(-1, len(self._typical)), *rest)
        # What a deep network adds rests mostly on the neighbours' labels, so it goes with those.
        copies.deep_gain[np.tile(is_replaced[:, -1], len(table))] = 0
        return self._model.probability(copies).reshape(-1, len(is_replaced))

    def _excess_and_merit(self, features: EntityFeatures) -> tuple[Array, Array]:
        """Return how far each cell lies above the typical, and its claim to speak for its family.

        That claim is how much it raised the score. Where it did nothing, being unusual decides.
        """
        encoding, both = self._model.encoding, np.vstack([features.table, self._typical])
        scaled = np.nan_to_num(both)
        scaled[:, self._layout.profile] = encoding.normalised_profile(both)
        excess, credit = scaled[:-1] - scaled[-1], self._model.contributions(features)
        for column, spokesman in self._spoken_for.items():
            credit[:, spokesman] += credit[:, column]
        return excess, np.where((credit < 0) | (excess == 0), 0, credit + 1e-6 * np.abs(excess))

    def _statement(self, entity: int, family: int, excess: Array, merit: Array) -> Statement | None:
        if not len(columns := self._nameable[family]):  # the known threats
            has_more = (excess[self._layout.threat_weights] > 0).any()
            return self._statements.of_known_threats(entity) if has_more else None
        for column in columns[np.argsort(-merit[columns], kind="stable")[:_MOST_TRIED]].tolist():
            if merit[column] <= 0:
                break
            whose, feature = self._columns[column]
            sign = 1 if excess[column] > 0 else -1
            if statement := self._statements.of_feature(entity, whose, feature, sign):
                return statement
        return None


def _families(model: KindModel) -> list[Array]:
    """Return the columns of each family: the entity's own, its partners', and the known threats."""
    layout, by_family = model.encoding.layout, defaultdict(list)
    for index, feature in enumerate(model.encoding.features):
        by_family[feature.family].append(index)
    blocks = np.arange(layout.features, layout.first_label, layout.features)[:, None]
    return [
        *(np.array(places) for places in by_family.values()),
        *((blocks + places).ravel() for places in by_family.values()),
        np.arange(layout.first_label, len(model.typical)),
    ]


def _nameable_columns(model: KindModel) -> dict[int, _Column]:
    """Return the columns of the entity's features, and of those one hop away."""
    layout, width = model.encoding.layout, model.encoding.layout.features
    starts: dict[int, Whose] = {0: ITSELF, layout.means[layout.directions].start: ANY_PARTNER}
    for direction, means in zip(layout.direction_names, layout.means, strict=False):
        starts |= {means.start + block * width: direction for block in range(3)}  # and extremes
    of_sharers = zip(
        model.encoding.identifier_kinds, layout.means[layout.first_sharing :], strict=True
    )
    starts |= {means.start: (kind,) for kind, means in of_sharers}
    return {
        start + index: _Column(whose, index)
        for start, whose in starts.items()
        for index in range(width)
    }


def _spoken_for(model: KindModel) -> dict[int, int]:
    """Pair each column of a "typical" statistic with that of the mean, which people know."""
    layout, column = model.encoding.layout, model.encoding.column
    return {
        start + index: start + column[name.replace(": typical ", ": mean ", 1)]
        for name, index in column.items()
        if name.partition(": ")[2].startswith("typical ") and not name.startswith("own ")
        for start in range(0, layout.first_label, layout.features)
    }
