"""DKT: a recurrent state, read after the attempts that each query may see."""

from torch import Tensor, nn


class DKT(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width, batch_first=True)

    def forward(self, attempts: Tensor, queries: Tensor, seen: Tensor | None) -> Tensor:
        states = nn.functional.pad(self.lstm(attempts)[0], (0, 0, 1, -1))  # state i follows i attempts
        return states if seen is None else states.take_along_dim(seen[..., None], dim=1)


BACKBONE = DKT
