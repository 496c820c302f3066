"""Running under torchrun: rank 0 runs the command, and the others only train the network."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from cypher.errors import InputError


def _processes() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "TORCHELASTIC_RUN_ID" in os.environ else 1


def is_worker(arguments: Namespace) -> bool:
    if _processes() == 1:
        return False
    if getattr(arguments, "task", None) != "nodes":
        raise InputError("Only `train nodes` runs on several processes. Run this without torchrun.")
    return os.environ["RANK"] != "0"


def work(device: str | None) -> int:
    from gnn.learning.devices import choose_device
    from gnn.nodes.network import fitting

    fitting.work(choose_device(device))
    return 0


@contextmanager
def leading(device: str | None) -> Iterator[None]:
    if _processes() == 1:
        yield
        return
    from gnn.learning import distributed
    from gnn.learning.devices import choose_device

    distributed.join(choose_device(device))
    try:
        yield
    except InputError:
        distributed.dismiss()  # so that the refusal is the only message
        raise
