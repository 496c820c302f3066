"""Graphwarden finds threats and fraud in Neo4j graphs. Start with `graphwarden.connect()`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cypher.errors import GraphwardenError, InputError
    from graphwarden.api import Graphwarden, connect, simulated_office

__all__ = ["Graphwarden", "GraphwardenError", "InputError", "connect", "simulated_office"]


def __getattr__(name: str) -> Any:
    """The command line imports this package too, and must not wait for pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'graphwarden' has no attribute {name!r}")
    from graphwarden.shadowing import name_clash

    if clash := name_clash():
        raise ImportError(clash)
    from graphwarden import api

    return getattr(api, name)
