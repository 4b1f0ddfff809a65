import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from torch.distributions import Beta

from raykt.config.train import GateConfig
from raykt.models import log_loss
from raykt.models.gate import GAP_SCALE, Gate, cohort_weights, reinforce
from tests.support.terms import make_frame, train_frame


def test_the_policy_gradient_matches_the_exact_gradient():
    torch.manual_seed(0)
    shapes = torch.tensor([[2.0, 5.0], [6.0, 1.5], [3.0, 3.0]], dtype=torch.float64, requires_grad=True)
    z_beh, z_conv, correct = torch.tensor(
        [[1.0, -2.0, 0.3], [-1.5, 1.0, 2.5], [1, 1, 0]], dtype=torch.float64
    )

    def reward(alpha):
        return -log_loss(alpha * z_beh + (1 - alpha) * z_conv, correct)

    grid = (torch.arange(20_000, dtype=torch.float64)[:, None] + 0.5) / 20_000
    expected = (Beta(*shapes.T).log_prob(grid).exp() * reward(grid)).mean(0).sum()
    (exact,) = torch.autograd.grad(expected, shapes)
    policy = Beta(*shapes.T).expand((40_000, 3))
    (estimate,) = torch.autograd.grad(reinforce(policy, reward, samples=8).mean(0).sum(), shapes)
    assert exact.abs().min() > 0.02
    # A baseline that held its own sample would fall short by an eighth.
    torch.testing.assert_close(estimate, exact, rtol=0.03, atol=0)


@pytest.mark.parametrize("penalty", ["worst", "variance"])
def test_cohort_weights_are_the_objectives_gradient(penalty):
    count = torch.tensor([50.0, 30.0, 20.0])
    gap = torch.tensor([-0.02, -0.012, -0.004], requires_grad=True)
    scaled = gap / GAP_SCALE
    phi = GAP_SCALE * (scaled.logsumexp(0) if penalty == "worst" else scaled.var(correction=0))
    share = count / count.sum()
    (slope,) = torch.autograd.grad((share * gap).sum() + 0.1 * phi, gap)
    config = GateConfig(penalty=penalty, penalty_weight=0.1)
    padded = (torch.nn.functional.pad(each, (0, 7)) for each in (gap.detach() * count, count))
    torch.testing.assert_close(cohort_weights(*padded, config)[:3], slope / share)


@given(st.lists(st.floats(-1, 1), min_size=10, max_size=10), st.floats(0, 100), st.booleans())
def test_no_penalty_rewards_serving_a_cohort_worse(gaps, weight, worst):
    config = GateConfig(penalty="worst" if worst else "variance", penalty_weight=weight)
    assert (cohort_weights(torch.tensor(gaps), torch.ones(10), config) > 0).all()


@pytest.mark.parametrize("learner", ["policy_gradient", "backpropagation"])
def test_the_gate_learns_where_to_trust_the_dialogue(learner):
    torch.manual_seed(0)
    gate = Gate(1, GateConfig(learner=learner))
    trusty = torch.arange(4000) % 2 == 0
    truth = 2 * torch.randn(4000)
    correct, z_conv = torch.bernoulli(truth.sigmoid()), torch.where(trusty, truth, 2 * torch.randn(4000))

    def gap(alpha):
        return log_loss((1 - alpha) * z_conv, correct) - log_loss(torch.zeros(4000), correct)

    features = 2 * trusty.float()[:, None] - 1
    for _ in range(2):
        gate.settle(features, gap, z_conv.square() / 4, torch.arange(4000) % 10)
    _, alpha = gate(features)
    assert alpha[trusty].mean() < 0.25 < 0.75 < alpha[~trusty].mean()


def test_the_gate_beats_joining_where_only_some_students_evidence_informs():
    rng, student = np.random.default_rng(0), np.repeat(np.arange(1500), 4)
    ability, attentive = rng.normal(size=1500)[student], student % 2
    frame = pd.DataFrame(
        {"student_id": student, "skill_id": "k", "split": np.where(student % 3, "train", "test")}
    )
    frame["correct"] = 1.5 * ability + rng.logistic(size=len(student)) > 0
    frame["aux_tone"] = np.where(attentive, ability, rng.normal(size=1500)[student])
    frame["aux_focus"] = attentive + rng.normal(0, 0.3, len(student))
    test = train_frame(frame, ["dkt/features", "dkt/rl"]).test

    features, rl = (
        roc_auc_score(test.attempts["correct"], test.p[f"dkt/{each}"]) for each in ("features", "rl")
    )
    assert rl > features + 0.005
    alpha, focused = test.alpha["dkt/rl"], test.attempts["aux_focus"].to_numpy() > 0.5
    assert alpha[focused & test.evidence_before].mean() + 0.3 < alpha[~focused & test.evidence_before].mean()


def test_students_with_rare_evidence_are_served_no_worse_than_by_behaviour_alone():
    frame = make_frame(students=1200).drop(columns="aux_hints")
    few = frame["student_id"].str[1:].astype(int) % 100 == 1
    frame["talk"] = frame["talk"].where(few | (frame["split"] == "test"))
    test = train_frame(frame, ["dkt/baseline", "dkt/rl"]).test
    baseline, rl = (
        roc_auc_score(test.attempts["correct"], test.p[f"dkt/{each}"]) for each in ("baseline", "rl")
    )
    assert rl > baseline - 0.005
