"""What each trial asks of the cluster."""

from dataclasses import dataclass

from raykt.cluster import Capacity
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
        """A label selector for the nodes that may work. It names those that may not, so new ones match."""
        import ray

        gpu_nodes = [node["NodeID"] for node in ray.nodes() if node["Resources"].get("GPU")]
        avoided = ",".join(gpu_nodes if self.avoids_gpu_nodes else ())
        return {"ray.io/node-id": f"!in({avoided})"} if avoided else {}


def place(config: TrainConfig, attempts: int, capacity: Capacity) -> Placement:
    gpus = config.gpus_per_worker
    if gpus is None:
        gpus = float(attempts >= GPU_FROM_ATTEMPTS and capacity.fits(CPU=1, GPU=1) >= config.workers)
    cure = "Lower train.workers or train.gpus_per_worker, or add nodes."
    capacity.require(config.workers, "Training", cure, CPU=1, GPU=gpus)
    # A CPU trial on a GPU node would keep the autoscaler from giving that node back.
    cheap = capacity.without_gpu_nodes()
    avoids = capacity.autoscales and cheap.fits(CPU=1, GPU=gpus) >= config.workers
    room = (cheap if avoids else capacity).fits(CPU=1, GPU=gpus)
    uses_tasks = capacity.nodes > 1 or attempts >= TASKS_FROM_ATTEMPTS
    return Placement(config.workers, gpus, room // config.workers, avoids, uses_tasks)
