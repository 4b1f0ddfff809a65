"""Checks of what a run will need, made before it spends GPU hours."""

import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from raykt import cluster
from raykt.config import Config
from raykt.errors import RayktError, StoreError
from raykt.extract import check_engine
from raykt.ingest import find_inputs
from raykt.store import Location, Term


@dataclass(frozen=True)
class Diagnosis:
    check: str
    ok: bool
    detail: str


def examine(config: Config) -> Iterator[Diagnosis]:
    checks: dict[str, Callable[[Config], str]] = {"store": _store}
    if config.term or config.attempts:
        checks["inputs"] = _inputs
    checks |= {"cluster": _cluster, "engine": check_engine}
    with cluster.session():
        for name, check in checks.items():
            try:
                yield Diagnosis(name, True, check(config))
            except RayktError as error:
                yield Diagnosis(name, False, str(error))


def _store(config: Config) -> str:
    store = Term.of(config.store, "doctor").store
    probe = store / "doctor" / uuid.uuid4().hex
    try:
        with ThreadPoolExecutor(2) as pool:
            wins = list(pool.map(probe.create, [b"first", b"second"]))
        if sum(wins) != 1 or probe.create(b"third"):
            raise StoreError(
                f"{store} ignores conditional writes (If-None-Match), so two runs could both move the "
                "champion. Use a store that honours them, such as AWS S3 or SeaweedFS."
            )
    finally:
        probe.delete()
    return f"{store} can be written, read and cleared, and honours conditional writes."


def _inputs(config: Config) -> str:
    found = vars(find_inputs(config))
    sizes = (
        f"{kind}: {len(files):,} ({sum(f.size for f in files) / 1e6:,.1f} MB)"
        for kind, files in found.items()
    )
    return f"Files of {'; of '.join(sizes)}."


def _cluster(config: Config) -> str:
    import ray

    from raykt.train import place

    store = Location.of(config.store)
    capacity = cluster.connect(store)
    placement = place(config.train, 0, capacity)
    nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"]]
    reach = ray.remote(num_cpus=0)(_trouble_reaching)
    try:
        tasks = [reach.options(label_selector={"ray.io/node-id": node}).remote(store) for node in nodes]
        troubles = ray.get(tasks, timeout=120)
    except ray.exceptions.RayError as error:
        last_line = str(error).strip().splitlines()[-1]
        raise RayktError(f"A node cannot run raykt ({last_line}). Install one version on all.") from None
    for trouble in filter(None, troubles):
        raise RayktError(f"A node cannot reach the store. {trouble}")
    return (
        f"Up to {capacity.total('CPU'):g} CPU and {capacity.total('GPU'):g} GPU, for "
        f"{placement.trials_at_once} trials at once. All running nodes ({len(nodes)}) reach the store."
    )


def _trouble_reaching(store: Location) -> str | None:
    try:
        store.children()
    except StoreError as error:
        return str(error)
    return None
