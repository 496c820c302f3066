"""Feeding a graph to GraphSAGE, whole or sampled, and fitting it."""
