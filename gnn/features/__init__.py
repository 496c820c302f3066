"""Model inputs computed from the graph arrays."""
