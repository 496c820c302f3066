"""Cypher as plain files, and the one client that runs them."""
