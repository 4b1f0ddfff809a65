"""What each trial asks of the cluster."""

from dataclasses import dataclass

from raykt.cluster import Capacity
from raykt.config.train import TrainConfig

GPU_FROM_ATTEMPTS = (
    1_000_000  # a smaller term trains on a CPU in about the time that a GPU node takes to start
)


@dataclass(frozen=True)
class Placement:
    workers: int
    gpus_per_worker: float
    trials_at_once: int

    @property
    def uses_ray_train(self) -> bool:
        return self.workers > 1 or self.gpus_per_worker > 0


def place(config: TrainConfig, attempts: int, capacity: Capacity) -> Placement:
    gpus = config.gpus_per_worker
    if gpus is None:
        gpus = float(attempts >= GPU_FROM_ATTEMPTS and capacity.fits(CPU=1, GPU=1) >= config.workers)
    cure = "Lower train.workers or train.gpus_per_worker, or add nodes."
    capacity.require(config.workers, "Training", cure, CPU=1, GPU=gpus)
    return Placement(config.workers, gpus, capacity.fits(CPU=1, GPU=gpus) // config.workers)
