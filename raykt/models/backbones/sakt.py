"""SAKT: each query attends to earlier attempts, with a penalty on distance in place of positions."""

import torch
from torch import Tensor, nn

SLOPES = (1.0, 0.25, 0.06, 0.01)  # one for each head


class SAKT(nn.Module):
    slopes: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.zeros(width))  # what a first attempt attends to
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.register_buffer("slopes", torch.tensor(SLOPES)[:, None, None], persistent=False)

    def forward(self, attempts: Tensor, queries: Tensor, seen: Tensor | None) -> Tensor:
        def heads(x: Tensor) -> Tensor:
            return x.unflatten(-1, (len(SLOPES), -1)).transpose(1, 2)  # [batch, heads, length, size]

        memory = torch.cat([self.start.expand(len(attempts), 1, -1), attempts[:, :-1].relu()], dim=1)
        key, value = self.key_value(memory).chunk(2, dim=-1)
        place = torch.arange(attempts.shape[1], device=attempts.device)
        distance = (place[None] if seen is None else seen)[:, None, :, None] - place
        bias = (-self.slopes * distance * (place > 0)).masked_fill(distance < 0, -torch.inf)
        mixed = nn.functional.scaled_dot_product_attention(
            heads(self.query(queries)), heads(key), heads(value), attn_mask=bias.to(key.dtype)
        )
        return mixed.transpose(1, 2).flatten(2)


BACKBONE = SAKT
