"""Running a trained network over rows."""

import numpy as np
import torch

from raykt.models.batching import Batcher, Windows
from raykt.models.network import Network
from raykt.models.rows import Rows
from raykt.schema import Floats

SCORING_BATCH = 4096


@torch.no_grad()
def score(network: Network, rows: Rows, windows: Windows) -> tuple[Floats, Floats]:
    """Each row's logit and α. They are NaN where no window scores it, or there is no gate."""
    network.eval()
    device = network.out.weight.device
    # Places that are not scored are written to a spare last column.
    result = torch.full((2, len(rows.correct) + 1), torch.nan, device=device)
    for batch, row in Batcher(rows, windows, SCORING_BATCH, device).batches():
        output, target = network(batch), torch.where(batch.scored, row, -1)
        result[0, target] = output.logit
        if output.alpha is not None:
            result[1, target] = output.alpha
    logit, alpha = result[:, :-1].cpu().numpy()
    return logit, alpha


def total_log_loss(logit: Floats, correct: np.ndarray) -> float:
    return float((np.logaddexp(0, logit) - correct * logit).sum(dtype=np.float64))
