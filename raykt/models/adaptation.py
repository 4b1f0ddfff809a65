"""Turning a network that learned from two terms towards the current one."""

import numpy as np
import torch

from raykt.features import fit_logistic
from raykt.models.network import Network
from raykt.models.regression import FREE_RIDGE, fit_regression
from raykt.schema import Floats, Ints

SLOPE_RIDGE = 10.0


@torch.no_grad()
def adapt_to_this_term(
    network: Network, behaviour: Floats, evidence: Floats, correct: Ints, logit: Floats
) -> None:
    """Refit the regression on this term's rows, starting from what the network says of them (`logit`).

    The earlier term has far more rows, and may be quite unlike this one. Few rows change little here, and
    many give about what this term alone would.
    """
    device = network.linear.weight.device
    design = np.column_stack([logit, np.ones_like(logit)])
    stretch, shift = fit_logistic(design, correct, np.array([SLOPE_RIDGE, FREE_RIDGE]), offset=logit).tolist()
    on_device = (torch.from_numpy(each).float().to(device) for each in (behaviour, evidence))
    features = network.features(*on_device).cpu().numpy()
    change = fit_regression(features, correct, behaviour.shape[1], offset=(1 + stretch) * logit + shift)
    for weights in network.out.weight, network.linear.weight, network.linear.bias:
        weights.mul_(1 + stretch)
    network.linear.weight.add_(torch.from_numpy(change[:-1]).to(device))
    network.linear.bias.add_(shift + float(change[-1]))
