"""A threat score and type for each event: a gated graph network, and trees on causal context."""
