"""The features that raise an entity's score, found by making each family of them typical."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np

from gnn.explain.records import fact, log_odds
from gnn.features.event_statistics import WORDING
from gnn.features.neighbours import VISIBLE_SHARE
from gnn.graph import Array
from gnn.node_model import NodeModel, Sights
from gnn.wording import duration, number

_CELLS_PER_PASS = 4_000_000
_REASONS, _THOROUGH, _SHORTLIST = 3, 2_000, 8
_NOTHING = "no single feature stands out"


class _Family(NamedTuple):
    scope: str
    features: list[int]
    columns: Array  # of the model's input


class FeatureEvidence:
    """Typical means the median of the benign entities that the model learnt from."""

    def __init__(self, model: NodeModel, dated: bool) -> None:
        assert model.stored
        self._model, self._dated, self._typical = model, dated, model.stored.arrays["typical"]
        self._usual_scores = model.own(self._typical[None])[0]
        layout, members = model.layout, defaultdict(list)
        for index, feature in enumerate(model.features):
            members[feature.family].append(index)
        blocks = np.arange(layout.features, layout.labels, layout.features)[:, None]
        self._families = [
            *(_Family("own", own, np.array(own)) for own in members.values()),
            *(_Family("partners", own, (blocks + own).ravel()) for own in members.values()),
            _Family("labels", [], np.arange(layout.labels, len(self._typical))),
        ]
        self._replaced = np.zeros((1 + len(self._families), len(self._typical)), bool)
        for row, family in zip(self._replaced[1:], self._families, strict=True):
            row[family.columns] = True
        self._whom = [WORDING[direction][1] for direction in layout.names]

    def reasons(self, sights: Sights) -> list[list[str]]:
        """Past the first entities, only the families that mattered most to those are weighed."""
        found = self.strongest(sights.of(slice(_THOROUGH)), _REASONS)
        named = Counter(own["family"] for facts in found for own in facts)
        usual = np.array([family for family, _ in named.most_common(_SHORTLIST)], int)
        found += self.strongest(sights.of(slice(_THOROUGH, None)), _REASONS, usual)
        return [[own["text"] for own in facts] or [_NOTHING] for facts in found]

    def strongest(
        self, sights: Sights, most: int, families: Array | None = None
    ) -> list[list[dict[str, Any]]]:
        """Return each entity's features, from the one whose absence lowers its score most."""
        families = np.arange(len(self._families)) if families is None else families
        found, replaced = [], self._replaced[np.r_[0, 1 + families]]
        step = 1 + _CELLS_PER_PASS // replaced.size
        for start in range(0, len(sights.x), step):
            own = sights.of(slice(start, start + step))
            x = np.where(replaced, self._typical, own.x[:, None]).reshape(-1, own.x.shape[1])
            copies = Sights(x, *(part.repeat(len(replaced), 0) for part in own[1:]))
            scores = self._model.probability(copies).reshape(-1, len(replaced))
            effects = log_odds(scores[:, :1]) - log_odds(scores[:, 1:])
            unusual = np.abs(self._model.own(own.x) - self._usual_scores)
            for row, ranked in enumerate(np.argsort(-effects, kind="stable").tolist()):
                facts: list[dict[str, Any]] = []
                for place in ranked:
                    if len(facts) == most or effects[row, place] <= 0:
                        break
                    family = int(families[place])
                    if told := self._fact(self._families[family], own.x[row], unusual[row]):
                        effect, without = float(effects[row, place]), float(scores[row, 1 + place])
                        facts.append(
                            told | {"family": family, "effect": effect, "scoreWithout": without}
                        )
                found.append(facts)
        return found

    def _fact(self, family: _Family, x: Array, unusual: Array) -> dict[str, Any] | None:
        """A family is named by its least usual member."""
        model, typical = self._model, self._typical
        if family.scope == "labels":
            return self._known_threats(x)
        if family.scope == "own":
            index = family.features[int(unusual[family.features].argmax())]
            words, value, usual = model.features[index].words, x[index], typical[index]
        else:
            columns = np.add.outer([mean.start for mean in model.layout.means], family.features)
            gaps = np.abs(x[columns] - typical[columns]) * x[columns].any(1, keepdims=True)
            if not gaps.any():  # it has no partners to describe
                return None
            column = columns.flat[gaps.argmax()]
            index, relation = column % len(model.features), gaps.argmax() // columns.shape[1]
            whom = [*(f"the partners{whom}" for whom in self._whom), "its close partners"][relation]
            words = f"{model.features[index].words}, among {whom}"
            value, usual = (model.normal_scores.value(index, own[column]) for own in (x, typical))
        return self._described(words, value, usual, model.features[index].unit)

    def _known_threats(self, x: Array) -> dict[str, Any]:
        layout = self._model.layout
        direct = [layout.threats(direction) for direction in range(layout.directions)]
        nearest = int(x[direct].argmax())
        if x[direct[nearest]] > 0:
            words = f"known threats among the partners{self._whom[nearest]}"
            value, usual = (
                round(own[direct[nearest]] / VISIBLE_SHARE) for own in (x, self._typical)
            )
            return self._described(words, value, usual, "count")
        words = "known threats among the labelled entities a few steps away"
        return self._described(words, x[-1], self._typical[-1], "share")

    def _described(self, words: str, value: float, usual: float, unit: str) -> dict[str, Any]:
        shown = self._shown(value, unit), self._shown(usual, unit)
        return fact(words, float(value), float(usual), *shown)

    def _shown(self, value: float, unit: str) -> str:
        if np.isnan(value):
            return "none"
        if unit == "duration":
            return duration(round(float(value), 3), self._dated)
        if unit == "yes or no":
            return "yes" if value > 0.5 else "no"
        return f"{number(100 * value)}%" if unit == "share" else number(value)
