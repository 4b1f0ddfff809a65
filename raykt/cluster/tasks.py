"""Work on blocks of students, as Ray tasks. The driver holds only the few blocks that are under way."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from raykt.cluster.resources import running
from raykt.errors import RayktError

T = TypeVar("T")
MOST_AT_ONCE = 32
WAIT_S = 3600  # for a node to start, and then for one task


def map_tasks(function: Callable[..., T], jobs: Iterable[tuple], nodes: dict[str, str]) -> Iterator[T]:
    """`itertools.starmap`, on the nodes that this label selector matches. Ray repeats a lost node's tasks."""
    import ray

    task = ray.remote(num_cpus=1, label_selector=nodes)(_call)
    under_way: deque[Any] = deque()
    for job in jobs:
        under_way.append(task.remote(function, *job))
        if len(under_way) > min(max(running().fits(CPU=1), 1), MOST_AT_ONCE):
            yield _result(under_way.popleft())
    while under_way:
        yield _result(under_way.popleft())


def _call(function: Callable[..., T], *arguments: Any) -> T:
    return function(*arguments)


def _result(task: Any) -> Any:
    import ray

    try:
        return ray.get(task, timeout=WAIT_S)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, RayktError):
            raise error.cause from None
        raise
    except ray.exceptions.RayError as error:
        raise RayktError(
            f"A task did not finish ({type(error).__name__}). Check that the cluster can start a worker "
            "node with the memory for this term, and run the same command."
        ) from None
