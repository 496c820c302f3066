"""Threat intelligence: reading feeds of indicators, and matching them against a dataset."""
