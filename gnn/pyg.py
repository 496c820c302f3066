"""A dataset as PyTorch Geometric's `Data`."""

import warnings

import numpy as np
import torch

from gnn.features.encoding import fit_vocabulary
from gnn.features.entity_inputs import EntityInputs
from gnn.features.event_inputs import OwnColumns
from gnn.graph import Graph

with warnings.catch_warnings(action="ignore"):  # about torch.jit, which we do not use
    from torch_geometric.data import Data


def as_data(graph: Graph) -> Data:
    """No label enters `x` or `edge_attr`. An undirected event appears in both directions."""
    inputs = EntityInputs(graph, {}, {}, torch.device("cpu"))
    events = next(iter(graph.directions.values()))
    own = OwnColumns(list(events.columns.numbers), fit_vocabulary(events.columns), events.columns)
    arrays = {
        "x": inputs.x,
        "y": graph.entities.label,
        "edge_index": np.stack([events.source, events.target]).astype(np.int64),
        "edge_attr": own(np.arange(len(events))),
        "edge_time": None if events.time is None else graph.strays.as_stated(events.time),
        "edge_label": events.label,
    }
    return Data(
        **{name: torch.tensor(array) for name, array in arrays.items() if array is not None},
        entity_id=graph.entities.keys.tolist(),
        x_names=[feature.name for feature in inputs.features],
    )
