"""The whole loop on each device at hand. The CUDA cases skip where there is no GPU."""

import warnings
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from raykt.config.train import ModelConfig
from raykt.models import attempt_windows, score
from raykt.train.loop import Trainer
from tests.support.terms import MODELS, make_frame, worker_data_of

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(scope="module")
def data():
    return worker_data_of(make_frame(students=200))


class ValueReads(TorchDispatchMode):
    """Notes each operation whose result, or its shape, a GPU would have to send to the host."""

    def __init__(self, reads):
        super().__init__()
        self.reads = reads

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function is torch.ops.aten.index.Tensor:
            reads = any(index is not None and index.dtype == torch.bool for index in args[1])
        else:
            reads = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(function.tags)
        if reads:
            self.reads.append(function)
        return function(*args, **(kwargs or {}))


@contextmanager
def syncs(device):
    with warnings.catch_warnings(record=True, action="always") as found:
        if device == CPU:
            with ValueReads(found):
                yield found
        else:
            torch.cuda.set_sync_debug_mode("warn")
            try:
                yield found
            finally:
                torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("device", [CPU, pytest.param(CUDA, marks=needs_gpu)], ids=str)
@pytest.mark.parametrize("name", ["dkt/rl", "sakt/features"])
def test_more_steps_bring_no_more_syncs(data, name, device):
    def count(batch):
        with syncs(device) as found:
            Trainer(name, data, ModelConfig(width=8, epochs=1, batch_attempts=batch), 0, device).train()
            torch.ones(1, device=device).item()  # so the count is seen to work
        return len(found)

    few_steps = count(64)
    assert 0 < count(24) <= few_steps


@needs_gpu
@pytest.mark.parametrize("name", MODELS)
def test_a_gpu_trains_as_well_as_a_cpu_and_its_model_scores_alike_on_both(data, name):
    config, rows = ModelConfig(), data.validation
    on_cpu, on_gpu = (Trainer(name, data, config, 0, device) for device in (CPU, CUDA))
    assert on_gpu.train()[1] == pytest.approx(on_cpu.train()[1], abs=0.02)
    network = on_gpu.average
    there, here = (
        score(network.to(device), rows, attempt_windows(rows, config)).logit for device in (CUDA, CPU)
    )
    np.testing.assert_allclose(there, here, atol=0.01)
