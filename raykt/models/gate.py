"""The gate: a Beta policy over α, trained to maximise Perf − λ·Φ + β·H."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.distributions import Beta

from raykt.config.train import GateConfig

COHORTS = 10
GAP_SCALE = 0.01  # nats: the size of a gap between cohorts that matters
GAP_MEMORY = 0.98  # for each step


class Gate(nn.Module):
    gap_sum: Tensor
    gap_count: Tensor

    def __init__(self, inputs: int, config: GateConfig) -> None:
        super().__init__()
        self.config = config
        self.policy = nn.Sequential(nn.Linear(inputs, 16), nn.Tanh(), nn.Linear(16, 2))
        for weight in self.policy[-1].parameters():
            nn.init.zeros_(weight)
        self.policy.requires_grad_(config.learner != "fixed")
        # A batch holds histories of like length, and so few cohorts. Φ is taken over running means.
        self.register_buffer("gap_sum", torch.zeros(COHORTS), persistent=False)
        self.register_buffer("gap_count", torch.zeros(COHORTS), persistent=False)

    def forward(self, context: Tensor) -> tuple[Beta, Tensor]:
        """The policy, and the α that prediction uses."""
        lean, firmness = self.policy(context).float().unbind(-1)
        mean = 0.01 + 0.98 * torch.sigmoid(3 * lean)
        concentration = 4 + 20 * torch.sigmoid(firmness)
        policy = Beta(mean * concentration, (1 - mean) * concentration, validate_args=False)
        return policy, torch.full_like(
            mean, self.config.fixed_alpha
        ) if self.config.learner == "fixed" else mean

    def loss(
        self, policy: Beta, alpha: Tensor, gap: Callable[[Tensor], Tensor], cohort: Tensor, counted: Tensor
    ) -> Tensor:
        """`gap(α)` is each place's log loss when fused by α, less that of behaviour alone."""
        with torch.no_grad():
            member = (cohort[..., None] == torch.arange(COHORTS, device=cohort.device)) & counted[..., None]
            self.gap_sum.mul_(GAP_MEMORY).add_((member * gap(alpha)[..., None]).flatten(0, -2).sum(0))
            self.gap_count.mul_(GAP_MEMORY).add_(member.flatten(0, -2).sum(0))
            weight = cohort_weights(self.gap_sum, self.gap_count, self.config)[cohort]
        if self.config.learner == "policy_gradient":
            objective = reinforce(policy, lambda draw: -weight * gap(draw), self.config.samples)
            objective = objective + self.config.entropy_weight * policy.entropy()
        else:
            objective = -weight * gap(alpha)
        return -(objective * counted).sum()


def reinforce(policy: Beta, reward: Callable[[Tensor], Tensor], samples: int) -> Tensor:
    """A surrogate whose gradient estimates that of the expected reward, with a leave-one-out baseline."""
    with torch.no_grad():
        draws = policy.sample((samples,)).clamp(1e-30, 1 - 1e-7)
        rewards = reward(draws)
        advantage = rewards - (rewards.sum(0) - rewards) / (samples - 1)
    return (advantage * policy.log_prob(draws)).mean(0)


def cohort_weights(gap_sum: Tensor, count: Tensor, config: GateConfig) -> Tensor:
    """What an attempt's loss weighs in each cohort: 1 + λ · ∂Φ/∂gap / the cohort's share of attempts."""
    present = count > 0
    gap = gap_sum / count.clamp(min=1) / GAP_SCALE
    cohorts = present.sum().clamp(min=1)
    if config.penalty == "worst":  # Φ = GAP_SCALE · logsumexp(gap)
        slope = gap.masked_fill(~present, -1e9).softmax(0)
    else:  # Φ = GAP_SCALE · variance(gap)
        slope = 2 * (gap - gap.sum() / cohorts) * present / cohorts
    share = (count / count.sum().clamp(min=1)).clamp(min=0.01)
    # A negative weight would reward serving a cohort worse.
    return (1 + config.penalty_weight * slope / share).clamp(min=0.1)
