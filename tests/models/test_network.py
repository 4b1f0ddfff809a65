import pytest
import torch

from raykt.config.train import ModelConfig
from raykt.models import Batcher, Network, attempt_windows
from tests.support.terms import MODELS, make_frame, worker_data_of

CONFIG = ModelConfig(width=8)


def make_data():
    return worker_data_of(make_frame(students=300, longest=150))


@pytest.fixture(scope="module")
def data():
    return make_data()


def test_batches_are_mostly_full_and_score_each_attempt_once(data):
    batches = list(
        Batcher(data.train, attempt_windows(data.train, CONFIG), 512, torch.device("cpu")).batches()
    )
    scored = torch.cat([row[batch.scored] for batch, row in batches])
    assert sorted(scored.tolist()) == list(range(len(data.train.correct)))
    assert len(scored) > 0.8 * sum(row.numel() for _, row in batches)


def test_features_do_not_depend_on_how_rows_are_blocked(data, monkeypatch):
    monkeypatch.setattr("raykt.features.histories.BLOCK_ROWS", 1000)
    for name, array in vars(make_data().train).items():
        assert (array == getattr(data.train, name)).all(), name


@pytest.mark.parametrize("name", MODELS)
def test_a_step_reads_nothing_back_from_its_device(data, name, monkeypatch):
    """A meta tensor holds no values, so whatever would sync a GPU with the host fails on it."""
    device = torch.device("meta")
    monkeypatch.setattr(torch, "_sample_dirichlet", torch.empty_like)  # it has a CUDA kernel, but no meta one
    network = Network(name, data.names, CONFIG).to(device)
    batcher = Batcher(data.train, attempt_windows(data.train, ModelConfig(window_steps=4)), 64, device)
    batch, _ = next(batcher.batches())
    network(batch).loss.backward()
    assert all(weight.grad is not None for weight in network.parameters() if weight.requires_grad)


@pytest.mark.parametrize("name", MODELS)
def test_mixed_precision_keeps_the_loss_in_full_precision(data, name):
    network = Network(name, data.names, CONFIG)
    network.start_from(data.everyone, data.cohort)
    batch, _ = next(
        Batcher(data.train, attempt_windows(data.train, CONFIG), 512, torch.device("cpu")).batches()
    )
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None), torch.autocast("cpu", torch.bfloat16):
        mixed = network(batch).loss
    assert mixed.dtype == torch.float32
    assert mixed.item() == pytest.approx(network(batch).loss.item(), rel=0.02)
