"""What each trial asks of the cluster."""

from dataclasses import dataclass

from raykt.cluster import Capacity, off_gpu_nodes
from raykt.config.train import TrainConfig

# A smaller term trains on a CPU in about the time that a GPU node takes to start.
GPU_FROM_ATTEMPTS = 1_000_000
# On one machine, a smaller term's features and mastery take less time than starting tasks for them.
TASKS_FROM_ATTEMPTS = 500_000


@dataclass(frozen=True)
class Placement:
    workers: int
    gpus_per_worker: float
    trials_at_once: int
    avoids_gpu_nodes: bool = False
    uses_tasks: bool = False  # features and mastery are Ray tasks, not the driver's own work

    @property
    def uses_ray_train(self) -> bool:
        return self.workers > 1 or self.gpus_per_worker > 0

    def nodes(self) -> dict[str, str]:
        """A label selector for the nodes that may work."""
        return off_gpu_nodes() if self.avoids_gpu_nodes else {}


def place(config: TrainConfig, attempts: int, capacity: Capacity) -> Placement:
    gpus = config.gpus_per_worker
    if gpus is None:
        gpus = float(attempts >= GPU_FROM_ATTEMPTS and capacity.fits(CPU=1, GPU=1) >= config.workers)
    cure = "Lower train.workers or train.gpus_per_worker, or add nodes."
    capacity.require(config.workers, "Training", cure, CPU=1, GPU=gpus)
    avoids_gpu_nodes = capacity.can_spare_gpu_nodes(config.workers, CPU=1, GPU=gpus)
    usable = capacity.without_gpu_nodes() if avoids_gpu_nodes else capacity
    trials_at_once = usable.fits(CPU=1, GPU=gpus) // config.workers
    uses_tasks = capacity.nodes > 1 or attempts >= TASKS_FROM_ATTEMPTS
    return Placement(config.workers, gpus, trials_at_once, avoids_gpu_nodes, uses_tasks)
