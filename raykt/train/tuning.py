"""Running trials on Ray: Tune schedules them, and Ray Train runs those with a GPU or several workers.

Each trial writes its own result to the store, so Tune and Train keep no checkpoints and need no shared disk.
"""

import importlib
import tempfile
import time
from collections.abc import Callable
from typing import Any

import ray
import torch
from ray import tune

from raykt import cluster
from raykt.console import progress, say
from raykt.errors import RayktError, StoreError
from raykt.train.placement import Placement
from raykt.train.trial import Trial, run_trial

RETRIES = 3  # of a trial whose worker or node died; each starts again, and gives the same result
NODE_WAIT_S = 1800  # a GPU node has to boot and pull the image

TrialStatus = dict[str, Any]  # what a trial tells the driver


def run_trials(label: str, trials: list[Trial], placement: Placement) -> None:
    with (
        tempfile.TemporaryDirectory(prefix="raykt-") as scratch,
        progress(label, len(trials)) as advance,
        cluster.signal_handlers_kept(),
    ):
        trainable = tune.with_parameters(_trial, work=(trials, placement, scratch))
        watcher = _Watcher(advance, placement)
        results = tune.Tuner(
            tune.with_resources(trainable, _trial_resources(placement)),
            param_space={"trial": tune.grid_search(list(range(len(trials))))},
            tune_config=tune.TuneConfig(reuse_actors=True, max_concurrent_trials=placement.trials_at_once),
            run_config=tune.RunConfig(
                name="trials",
                storage_path=scratch,
                verbose=0,
                failure_config=tune.FailureConfig(max_failures=RETRIES),
                callbacks=[watcher],
            ),
        ).fit()
    for error in results.errors:
        raise RayktError(f"A trial failed {RETRIES + 1} times: {str(error).strip().splitlines()[-1]}")
    if watcher.finished < len(trials):  # Tune catches Ctrl-C, and returns what it has
        raise KeyboardInterrupt


def _trial_resources(placement: Placement) -> tune.PlacementGroupFactory:
    if not placement.uses_ray_train:
        return tune.PlacementGroupFactory([{"CPU": 1}], bundle_label_selector=[placement.nodes()])
    # A trial that drives Ray Train holds no CPU, or such trials would starve their own workers. It stays
    # on the driver's node, where the loss of a worker does not reach it. A bundle cannot be empty.
    beside_driver = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    return tune.PlacementGroupFactory([{"memory": 1}], bundle_label_selector=[beside_driver])


def _trial(config: dict[str, int], work: tuple[list[Trial], Placement, str]) -> TrialStatus:
    trials, placement, scratch = work
    trial = trials[config["trial"]]
    if placement.uses_ray_train:
        return _drive_ray_train(trial, placement, scratch)
    return _run_worker(trial, 0, torch.device("cpu"))


def _run_worker(trial: Trial, rank: int, device: torch.device) -> TrialStatus:
    """A refusal travels as a value: Ray would try a raised one again, and wrap it in a traceback."""
    gpu_unusable = device.type == "cuda" and not torch.cuda.is_available()
    try:
        result = run_trial(trial, rank, torch.device("cpu") if gpu_unusable else device)
        if rank == 0:
            result.write(trial.result)
    except StoreError:  # it may pass, and may have struck this worker alone
        raise
    except RayktError as error:
        return {"refusal": error, "gpu_unusable": gpu_unusable}
    return {"refusal": None, "gpu_unusable": gpu_unusable}


def _drive_ray_train(trial: Trial, placement: Placement, scratch: str) -> TrialStatus:
    # Ray picks the second version of Train's classes at run time, and type checkers see the first.
    train: Any = importlib.import_module("ray.train")
    train_torch: Any = importlib.import_module("ray.train.torch")

    def worker() -> TrialStatus:
        return _run_worker(trial, train.get_context().get_world_rank(), train_torch.get_device())

    on_gpus = placement.gpus_per_worker > 0
    # NCCL needs a whole GPU for each worker.
    nccl = placement.gpus_per_worker == 1 and placement.workers > 1 and torch.distributed.is_nccl_available()
    trainer = train_torch.TorchTrainer(
        worker,
        scaling_config=train.ScalingConfig(
            num_workers=placement.workers,
            use_gpu=on_gpus,
            resources_per_worker={"CPU": 1} | ({"GPU": placement.gpus_per_worker} if on_gpus else {}),
            label_selector=placement.nodes() or None,
        ),
        torch_config=train_torch.TorchConfig(backend="nccl" if nccl else "gloo"),
        run_config=train.RunConfig(name=f"train-{time.time_ns()}", storage_path=scratch),
    )
    return trainer.fit().return_value  # the first worker's


class _Watcher(tune.Callback):
    """Shows progress, and ends the run when going on is of no use."""

    def __init__(self, advance: Callable[[int], None], placement: Placement) -> None:
        self._advance, self._placement = advance, placement
        self._checked_at = time.monotonic()
        self._waiting_since: float | None = None
        self._warned = False
        self.finished = 0

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks, and a progress bar cannot be

    def on_trial_result(self, iteration: int, trials: list, trial: Any, result: dict, **info: Any) -> None:
        if result["refusal"]:
            raise result["refusal"]
        if result["gpu_unusable"] and not self._warned:
            self._warned = True
            say("Training on CPUs: torch cannot use the GPUs that Ray gave. Check its build and the driver.")

    def on_trial_recover(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
        say("A trial failed or lost a worker, and starts again")

    def on_trial_complete(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
        self.finished += 1
        self._advance(1)

    def on_step_end(self, iteration: int, trials: list, **info: Any) -> None:
        if time.monotonic() - self._checked_at < 5:
            return
        self._checked_at = time.monotonic()
        if cluster.running().fits(CPU=1, GPU=self._placement.gpus_per_worker) >= self._placement.workers:
            self._waiting_since = None
        elif self._waiting_since is None:
            self._waiting_since = self._checked_at
            say("Waiting for nodes to train on")
        elif self._checked_at - self._waiting_since > NODE_WAIT_S:
            raise RayktError(
                f"The nodes that training needs did not come in {NODE_WAIT_S // 60} minutes. "
                "Add nodes and run the same command: finished trials are kept."
            )
