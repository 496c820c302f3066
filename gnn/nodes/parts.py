"""The models that a threat score blends, by the names that reports and stored models use."""

from gnn.support.arrays import Array

GRAPHSAGE = "GraphSAGE"
DEEP = "deep GraphSAGE"
BOOSTED = "boosted trees"
BAGGED = "bagged trees"
LINEAR = "logistic regression"

type PartLogits = dict[str, Array]  # what each part says of the same entities
