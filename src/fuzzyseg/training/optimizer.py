"""Muon (Jordan et al. 2024), which needs fewer steps than Adam for the same error.

torch's own takes only matrices, and computes in 16 bits, which most CPUs only emulate.
"""

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_AS_ADAM = 0.2  # the usual size of Adam's update to a weight, so that one rate suits both


class Muon(torch.optim.Optimizer):
    """Steps as far along each direction that a layer's gradient has, however faint it is."""

    def __init__(self, weights: ParamsT, weight_decay: float) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weights in group["params"]:
                if (gradient := weights.grad) is None:
                    continue
                momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
                ahead = gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
                matrix = ahead.movedim(1, -1).flatten(1)
                update = _orthogonalized(matrix).view(ahead.movedim(1, -1).shape).movedim(-1, 1)
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(update, alpha=group["lr"] * _AS_ADAM * max(matrix.shape) ** 0.5)


def _orthogonalized(matrix: Tensor) -> Tensor:
    """With all singular values near 1. Iterating on the small Gram matrix saves much work."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalized(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-12)
    gram = matrix @ matrix.T
    total = identity = torch.eye(len(gram), device=gram.device)
    a, b, c = _NEWTON_SCHULZ
    for _ in range(5):
        factor = torch.addmm(a * identity + b * gram, gram, gram, alpha=c)
        total, gram = factor @ total, factor @ gram @ factor
    return total @ matrix
