"""Noticing a user's module that hides one of our top-level packages, whose names are common."""

import sys
from importlib.util import find_spec
from pathlib import Path

_PACKAGES = ("cypher", "loader", "gds_pipelines", "gnn")


def name_clash() -> str | None:
    """Name the file or folder that Python takes for one of our packages, and the remedy."""
    installed = Path(__file__).parents[1]
    for package in _PACKAGES:
        found = _location(package)
        if found and found.resolve() != (installed / package).resolve():
            return (
                f"{found} hides Graphwarden's package {package!r}, which has the same name. Rename "
                f"it, for example to my_{found.name}, and start Python or the notebook's kernel "
                "again."
            )
    return None


def _location(package: str) -> Path | None:
    """Return what `import` has taken, or would take, without running it."""
    module = sys.modules.get(package)
    spec = getattr(module, "__spec__", None) if module else find_spec(package)
    if spec is None:
        return None
    places = [*(spec.submodule_search_locations or []), spec.origin]
    return Path(places[0]) if places[0] else None
