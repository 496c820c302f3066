"""Fitting one member of a model: its network, its two sorts of trees, and its regression."""

from collections.abc import Collection
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from gnn.evaluation.reports import Curve
from gnn.layers.sage import GraphSAGE
from gnn.learning.linear import Regression
from gnn.learning.trees import Boosting, Examples
from gnn.nodes import tuning
from gnn.nodes.experiment import Experiment
from gnn.nodes.inputs import Featuriser
from gnn.nodes.labels import with_fewer_benign
from gnn.nodes.member import Member, bag, boost
from gnn.nodes.network import fitting
from gnn.nodes.network.fitting import LabelledRows
from gnn.nodes.parts import BAGGED, LINEAR
from gnn.support.arrays import Array


@dataclass(frozen=True)
class MemberFitter:
    experiment: Experiment
    featuriser: Featuriser
    has_isolated_trees: bool
    parts: Collection[str] = (BAGGED, LINEAR)  # the network and boosted trees are always fitted
    bagged_trees: int = tuning.BAGGED_TREES

    def briefly(self, examples: LabelledRows, start: GraphSAGE | None) -> tuple[Member, Curve]:
        """Fit to few labels, by fixed schedules, as too few are left to say when to stop."""
        experiment = self.experiment
        sample = experiment.labelled(
            with_fewer_benign(examples.rows, experiment.label, experiment.seed)
        )
        graph = self.featuriser.inputs.neighbourhoods
        network = deepcopy(start) if start else graph.new_network()
        curve = fitting.fit_briefly(network, graph, sample)
        member = self._around(network, sample, tuning.FEW_LABEL_TREES)
        kept = np.bincount(sample.truth) / np.bincount(examples.truth)
        return member.replace(offset=float(np.log(kept[0] / kept[1]))), curve

    def until_best(self, examples: LabelledRows, validation: LabelledRows) -> tuple[Member, Curve]:
        """Fit the network and the boosted trees until validation stops improving."""
        graph = self.featuriser.inputs.neighbourhoods
        network = graph.new_network()
        curve = fitting.fit(network, graph, examples, validation)
        held_out = Examples(self.featuriser.table(validation.rows), validation.truth)
        return self._around(network, examples, tuning.TREES, held_out), curve

    def again(self, examples: LabelledRows, evaluated: Member, curve: Curve) -> Member:
        """Fit as long as the evaluated member was. Its network continues from its weights."""
        graph = self.featuriser.inputs.neighbourhoods
        fitting.fit(evaluated.network, graph, examples, checks=curve.refit_checks)
        boosting = replace(tuning.TREES, rounds=round(tuning.REFIT_ROUNDS * evaluated.trees.rounds))
        return self._around(evaluated.network, examples, boosting)

    def _around(
        self,
        network: GraphSAGE,
        examples: LabelledRows,
        boosting: Boosting,
        validation: Examples | None = None,
    ) -> Member:
        """Fit the parts that go with a network."""
        inputs, seed = self.featuriser.inputs, self.experiment.seed
        # A very large class is sampled, and its examples weigh that much more.
        thinning = (np.bincount(examples.truth) / tuning.MOST_PER_CLASS).clip(min=1)
        draw = np.random.default_rng([seed, 1]).random(len(examples.rows))
        is_kept = draw * thinning[examples.truth] < 1
        rows, truth = examples.rows[is_kept], examples.truth[is_kept]
        table = Examples(self.featuriser.table(rows), truth)

        label_free = inputs.encoding.layout.first_label if self.has_isolated_trees else None
        penalty = np.clip(truth.sum() / tuning.THREATS_PER_L2, boosting.lambda_l2, tuning.MOST_L2)
        boosting = replace(boosting, lambda_l2=float(penalty))
        trees, isolated = boost(table, thinning[truth], boosting, validation, label_free, seed)
        member = Member(network=network, trees=trees, isolated_trees=isolated)
        if BAGGED in self.parts:
            bagged = bag(table, inputs.encoding, self._bag_sizes(truth), self.bagged_trees, seed)
            offset = bagged.offset + float(np.log(thinning[1] / thinning[0]))
            member = member.replace(bagged_trees=bagged.replace(offset=offset))
        if LINEAR in self.parts:
            x, penalty = inputs.normalised[rows], tuning.LINEAR_PENALTY
            member = member.replace(regression=Regression.fit(x, truth, penalty, thinning[truth]))
        return member

    def _bag_sizes(self, truth: Array) -> Array:
        sizes = np.full(2, tuning.MOST_PER_BAG)
        if self.experiment.labels.negative_weight:
            sizes[0] = min(sizes[0], tuning.BAGGED_PSEUDO_NEGATIVES * truth.sum())
        return sizes
