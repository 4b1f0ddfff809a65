"""DKT: a recurrent state, read after the attempts that each query may see."""

import torch
from torch import Tensor, nn


class DKT(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width, batch_first=True)

    def forward(self, attempts: Tensor, queries: Tensor, seen: Tensor | None) -> Tensor:
        # Under autocast cuDNN runs an LSTM in float16, not bfloat16, and unscaled gradients would underflow.
        with torch.autocast("cuda", enabled=False):
            states, _ = self.lstm(attempts.float())
        states = nn.functional.pad(states, (0, 0, 1, -1))  # state i follows i attempts
        return states if seen is None else states.take_along_dim(seen[..., None], dim=1)


BACKBONE = DKT
