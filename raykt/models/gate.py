"""The gate: a Beta policy over α, trained to maximise Perf − λ·Φ + β·H."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.distributions import Beta

from raykt.config.train import GateConfig

COHORTS = 10
GAP_SCALE = 0.01  # nats: the size of a gap between cohorts that matters
GAP_MEMORY = 0.98  # for each step
RIDGE, BIAS_RIDGE = 5.0, 0.1  # nats over the whole term: the policy leans only as far as the data shows
SETTLING_STEPS = (1, 1, 1 / 2, 1 / 3)  # the later ones average out the noise of the draws

Gap = Callable[[Tensor], Tensor]  # each place's log loss when fused by α, less that of behaviour alone


class Gate(nn.Module):
    gap_sum: Tensor
    gap_count: Tensor
    ridge: Tensor

    def __init__(self, inputs: int, config: GateConfig) -> None:
        super().__init__()
        self.config = config
        # Columns for the policy's mean and its concentration. The last row is the bias.
        self.weight = nn.Parameter(torch.zeros(inputs + 1, 2), requires_grad=config.learner != "fixed")
        self.register_buffer("ridge", torch.tensor([RIDGE] * inputs + [BIAS_RIDGE]), persistent=False)
        # A batch holds histories of like length, and so few cohorts. Φ is taken over running means.
        self.register_buffer("gap_sum", torch.zeros(COHORTS), persistent=False)
        self.register_buffer("gap_count", torch.zeros(COHORTS), persistent=False)

    def forward(self, features: Tensor) -> tuple[Beta, Tensor]:
        """The policy, and the α that prediction uses."""
        mean_logit, concentration_logit = (features @ self.weight[:-1] + self.weight[-1]).float().unbind(-1)
        mean = 0.01 + 0.98 * torch.sigmoid(mean_logit)
        concentration = 4 + 20 * torch.sigmoid(concentration_logit)
        policy = Beta(mean * concentration, (1 - mean) * concentration, validate_args=False)
        is_fixed = self.config.learner == "fixed"
        return policy, torch.full_like(mean, self.config.fixed_alpha) if is_fixed else mean

    def settle(self, features: Tensor, gap: Gap, curvature: Tensor, cohort: Tensor) -> None:
        """Newton steps on the policy's mean, over all these attempts at once. `curvature` is ∂²gap/∂α².

        The rubric's scores rise and fall together, and trust lies in their small differences. Plain
        gradient steps would not find those before a small term's training ends.
        """
        inputs = nn.functional.pad(features, (0, 1), value=1)
        for size in SETTLING_STEPS if self.weight.requires_grad else ():
            policy, alpha = self(features)
            loss = self.loss(policy, alpha, gap, cohort, torch.ones_like(alpha, dtype=torch.bool))
            (gradient,) = torch.autograd.grad(loss + self.prior(), self.weight)
            with torch.no_grad():
                slopes = inputs * (alpha * (1 - alpha))[:, None]
                hessian = (slopes.T * curvature) @ slopes + self.ridge.diag()
                self.weight[:, 0] -= size * torch.linalg.solve(hessian, gradient[:, 0])

    def prior(self) -> Tensor:
        return (self.ridge @ self.weight.square()).sum() / 2

    def loss(self, policy: Beta, alpha: Tensor, gap: Gap, cohort: Tensor, counted: Tensor) -> Tensor:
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
