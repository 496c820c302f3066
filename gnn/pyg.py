"""A dataset as PyTorch Geometric's `Data`."""

import warnings

import numpy as np
import torch

from gnn.features.encoding import EncodedColumns, fit_vocabulary
from gnn.graph import Graph
from gnn.learning.devices import CPU
from gnn.nodes.inputs import EntityInputs

with warnings.catch_warnings(action="ignore"):  # about torch.jit, which we do not use
    from torch_geometric.data import Data


def as_data(graph: Graph) -> Data:
    """No label enters `x` or `edge_attr`. An undirected event appears in both directions."""
    inputs = EntityInputs.fit(graph, CPU)
    events = next(iter(graph.directions.values()))
    columns = events.columns
    encoded = EncodedColumns(list(columns.numbers), fit_vocabulary(columns), columns)
    arrays = {
        "x": inputs.normalised,
        "y": graph.entities.label,
        "edge_index": np.stack([events.source, events.target]).astype(np.int64),
        "edge_attr": encoded(np.arange(len(events))),
        "edge_time": None if events.time is None else graph.strays.as_stated(events.time),
        "edge_label": events.label,
    }
    return Data(
        **{name: torch.tensor(array) for name, array in arrays.items() if array is not None},
        entity_id=graph.entities.keys.tolist(),
        x_names=[feature.name for feature in inputs.encoding.features],
    )
