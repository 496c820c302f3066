"""Ids for what Graphwarden creates: imports, runs, verdicts and incidents."""

import secrets


def new_id() -> str:
    """Return an id that is short enough for Neo4j to store inline."""
    return secrets.token_hex(6)
