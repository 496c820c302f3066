"""The recurrent graph cell."""

import torch

from gnn.layers import gconv_gru
from gnn.layers.gconv_gru import GConvGRU


def test_the_cell_hears_its_neighbours_and_its_past():
    cell, x, state = (
        GConvGRU(2),
        torch.randn(3, 2, requires_grad=True),
        torch.randn(3, gconv_gru.CHANNELS),
    )
    out = cell(x, torch.tensor([[0, 1], [1, 0]]), state.requires_grad_())[0].sum()
    for gradient in torch.autograd.grad(out, [x, state]):
        assert gradient.any(1).tolist() == [True, True, False]
