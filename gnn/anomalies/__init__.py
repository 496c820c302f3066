"""Attacks without labels: defenders' evidence, or a temporal network, in windows of time."""
