"""Cache the bytecode of what Graphwarden imports, in a fraction of the time that all would take.

Without it, each command compiles torch anew wherever PYTHONDONTWRITEBYTECODE is set.
"""

import pkgutil
import sys
from importlib import import_module

sys.dont_write_bytecode = False
for package in map(import_module, ("cypher", "loader", "gds_pipelines", "gnn", "graphwarden")):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
for late in (
    *("lightgbm", "rich.progress", "dotenv", "pyarrow.dataset", "torch.distributed.run"),
    *("sklearn.ensemble", "sklearn.linear_model", "sklearn.metrics", "scipy.stats"),
):
    import_module(late)
import_module("numba").njit(lambda: 0)()  # it imports the rest of itself at the first call
