"""Threat scores for entities: GraphSAGE and boosted trees, on each entity's neighbourhood."""
