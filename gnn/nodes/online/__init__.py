"""Keeping entities' features, scores and flags up to date as events arrive."""
