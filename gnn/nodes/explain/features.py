"""The features that raise an entity's score, found by making each family of them typical."""

from collections import Counter, defaultdict
from typing import Literal, NamedTuple

import numpy as np

from gnn.explanations.evidence import Fact, Removal, log_odds
from gnn.nodes.features.event_statistics import WORDING
from gnn.nodes.features.known_threats import VISIBLE_SHARE
from gnn.nodes.inputs import EntityFeatures
from gnn.nodes.model import KindModel
from gnn.support.arrays import Array
from gnn.support.wording import duration, number

_CELLS_PER_PASS = 4_000_000
_REASONS, _THOROUGH, _SHORTLIST = 3, 2_000, 8
_NOTHING = "no single feature stands out"


class _Family(NamedTuple):
    scope: Literal["profile", "partners", "labels"]
    features: list[int]
    columns: Array  # of the model's input


class FeatureEvidence:
    """Weighs each family of features by scoring with the benign median in its place."""

    def __init__(self, model: KindModel, dated: bool) -> None:
        self._model, self._dated, self._typical = model, dated, model.typical
        self._encoding, layout = model.encoding, model.encoding.layout
        self._typical_profile = model.encoding.normalised_profile(model.typical[None])[0]
        by_family = defaultdict(list)
        for index, feature in enumerate(model.encoding.features):
            by_family[feature.family].append(index)
        blocks = np.arange(layout.features, layout.first_label, layout.features)[:, None]
        self._families = [
            *(_Family("profile", places, np.array(places)) for places in by_family.values()),
            *(
                _Family("partners", places, (blocks + places).ravel())
                for places in by_family.values()
            ),
            _Family("labels", [], np.arange(layout.first_label, len(self._typical))),
        ]
        # A row for each family, after one in which nothing is replaced.
        self._is_replaced = np.zeros((1 + len(self._families), len(self._typical)), bool)
        for row, family in zip(self._is_replaced[1:], self._families, strict=True):
            row[family.columns] = True
        self._whom = [  # for each relation
            *(f"the partners{WORDING[direction][1]}" for direction in layout.direction_names),
            "its close partners",
            *(f"those who share its {kind}" for kind in model.encoding.identifier_kinds),
        ]

    def reasons(self, features: EntityFeatures) -> list[list[str]]:
        """Return each entity's reasons in words.

        Past the first entities, only the families that mattered most to those are weighed.
        """
        found = self.strongest(features.take(slice(_THOROUGH)), _REASONS)
        named = Counter(family for facts in found for family in facts)
        shortlist = np.array([family for family, _ in named.most_common(_SHORTLIST)], int)
        found += self.strongest(features.take(slice(_THOROUGH, None)), _REASONS, shortlist)
        return [[fact.text for fact in facts.values()] or [_NOTHING] for facts in found]

    def strongest(
        self, features: EntityFeatures, most: int, families: Array | None = None
    ) -> list[dict[int, Fact]]:
        """Return each entity's facts by family, first the one that raises its score most."""
        families = np.arange(len(self._families)) if families is None else families
        found, is_replaced = [], self._is_replaced[np.r_[0, 1 + families]]
        step = 1 + _CELLS_PER_PASS // is_replaced.size
        for start in range(0, len(features.table), step):
            batch = features.take(slice(start, start + step))
            scores = self._scores_with_typical(batch, is_replaced)
            effects = log_odds(scores[:, :1]) - log_odds(scores[:, 1:])
            unusual = np.abs(self._encoding.normalised_profile(batch.table) - self._typical_profile)
            for row, ranked in enumerate(np.argsort(-effects, kind="stable").tolist()):
                facts: dict[int, Fact] = {}
                for place in ranked:
                    if len(facts) == most or effects[row, place] <= 0:
                        break
                    family = int(families[place])
                    if fact := self._fact(self._families[family], batch.table[row], unusual[row]):
                        effect, without = float(effects[row, place]), float(scores[row, 1 + place])
                        facts[family] = Removal(place, effect, without).weigh(fact)
                found.append(facts)
        return found

    def _scores_with_typical(self, features: EntityFeatures, is_replaced: Array) -> Array:
        """Return [entities, rows of `is_replaced`]."""
        table = np.where(is_replaced, self._typical, features.table[:, None])
        rest = (part.repeat(len(is_replaced), 0) for part in features[1:])
        copies = EntityFeatures(table.reshape(-1, len(self._typical)), *rest)
        return self._model.probability(copies).reshape(-1, len(is_replaced))

    def _fact(self, family: _Family, x: Array, unusual: Array) -> Fact | None:
        """Describe the family's least usual member, in one entity's row `x` of the table."""
        encoding, typical = self._encoding, self._typical
        if family.scope == "labels":
            return self._known_threats(x)
        if family.scope == "profile":
            index = family.features[int(unusual[family.features].argmax())]
            words, value, usual = encoding.features[index].words, x[index], typical[index]
        else:
            columns = np.add.outer([mean.start for mean in encoding.layout.means], family.features)
            gaps = np.abs(x[columns] - typical[columns]) * x[columns].any(1, keepdims=True)
            if not gaps.any():  # it has no partners to describe
                return None
            relation, place = np.unravel_index(gaps.argmax(), gaps.shape)
            column, index = columns[relation, place], family.features[place]
            words = f"{encoding.features[index].words}, among {self._whom[relation]}"
            value, usual = (
                encoding.normal_scores.value(index, row[column]) for row in (x, typical)
            )
        return self._described(words, value, usual, encoding.features[index].unit)

    def _known_threats(self, x: Array) -> Fact:
        layout = self._encoding.layout
        direct = layout.threats_among
        weights = x[direct] * (np.arange(len(direct)) != layout.directions)  # not by closeness
        nearest = int(weights.argmax())
        if weights[nearest] > 0:
            words = f"known threats among {self._whom[nearest]}"
            value, usual = (
                round(row[direct[nearest]] / VISIBLE_SHARE) for row in (x, self._typical)
            )
            return self._described(words, value, usual, "count")
        words = "known threats among the labelled entities a few steps away"
        return self._described(words, x[-1], self._typical[-1], "share")

    def _described(self, words: str, value: float, usual: float, unit: str) -> Fact:
        shown = self._shown(value, unit), self._shown(usual, unit)
        return Fact.of(words, float(value), float(usual), shown)

    def _shown(self, value: float, unit: str) -> str:
        if np.isnan(value):
            return "none"
        if unit == "duration":
            return duration(round(float(value), 3), self._dated)
        if unit == "yes or no":
            return "yes" if value > 0.5 else "no"
        return f"{number(100 * value)}%" if unit == "share" else number(value)
