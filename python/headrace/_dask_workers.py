"""How dask.distributed sizes, moves and spills an Array."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from dask.core import flatten
from dask.sizeof import sizeof
from distributed import Status, Worker, get_worker
from distributed.protocol import dask_deserialize, dask_serialize
from distributed.shuffle import _core as shuffles
from tornado.ioloop import PeriodicCallback

from . import _core, _stored
from ._core import Array, Device, DType, Queue
from ._creation import asarray

# Through the extension, this finds the copy of OpenMP that the library links.
_openmp = ctypes.CDLL(_core.__file__)

# The devices whose pools count in a worker's process memory.
_host_devices = {Device("cpu")}


def _workers() -> list[Worker]:
    """Those of this process. get_worker() answers only inside a task."""
    return [worker for worker in Worker._instances if worker.status != Status.closed]


def _distinct(x: Array) -> Array:
    """x with one element along each axis that is broadcast."""
    return x[(*(slice(None if stride else 1) for stride in x.strides), ...)]


@contextlib.contextmanager
def _on_all_threads() -> Iterator[None]:
    """A process evaluates for one thread at a time, and Dask sets OMP_NUM_THREADS to 1."""
    before = _openmp.omp_get_max_threads()
    with contextlib.suppress(ValueError):  # outside a task
        _openmp.omp_set_num_threads(max(before, get_worker().state.nthreads))
    try:
        yield
    finally:
        _openmp.omp_set_num_threads(before)


def _release_idle_memory(worker: Worker) -> None:
    """Spilling a chunk only moves its memory to the pool, where the worker would still see it."""
    manager = worker.memory_manager
    target = manager.memory_limit * (manager.memory_target_fraction or 0.6)
    if worker.monitor.get_process_memory() > target:
        for device in list(_host_devices):
            device.release_memory()


def _watch_memory(worker: Worker) -> None:
    _release_idle_memory(worker)
    if "headrace" not in worker.periodic_callbacks:
        # A worker that has paused for lack of memory sizes no more chunks.
        timer = PeriodicCallback(lambda: _release_idle_memory(worker), 100)
        if worker.periodic_callbacks.setdefault("headrace", timer) is timer:
            worker.loop.add_callback(timer.start)


def _size(x: Array) -> int:
    """A worker asks as each task ends, on the task's thread, and as it stores or spills a chunk.

    Pending work holds its inputs, which the worker is about to count as freed, so it starts here.
    """
    with _on_all_threads():
        _core.evaluate([x])
    if not x.device.is_gpu:
        _host_devices.add(x.device)
        # Queued work holds its inputs too, and has not yet touched its results' pages.
        Queue.current(x.device).wait()
    for worker in _workers():
        if worker.memory_manager.memory_limit:
            _watch_memory(worker)
    return _distinct(x).nbytes


def _serialize(x: Array) -> tuple[dict[str, Any], list[memoryview]]:
    if not hasattr(x.dtype, "dtype"):
        raise NotImplementedError(f"NumPy lacks {x.dtype}")  # so Dask pickles it
    # While an export of the chunk itself lived, no call that reads the chunk could be deferred.
    host = _core.copy_of(_distinct(x), x.dtype, Device("cpu")).numpy()
    header = {"dtype": x.dtype.name, "shape": x.shape, "distinct": host.shape}
    return header, [host.reshape(-1).view(np.uint8).data]


def _deserialize(header: dict[str, Any], frames: list[memoryview]) -> Array:
    dtype = DType[header["dtype"]]
    host = np.frombuffer(frames[0], dtype.dtype).reshape(header["distinct"])
    x = asarray(host, device=_stored.device_for(dtype, Device()), copy=True)
    return x if x.shape == tuple(header["shape"]) else _core.broadcast_to(x, header["shape"])


def _mean_shard_size(dasks_own: Callable[[Any], int], shards: Any) -> int:
    """Dask's rechunking among workers measures its pieces by memoryview, and has no lookup."""
    sizes = [x.nbytes for x in flatten(shards, container=(tuple, list)) if isinstance(x, Array)]
    return sum(sizes) // len(sizes) if sizes else dasks_own(shards)


sizeof.register(Array, _size)
dask_serialize.register(Array, _serialize)
dask_deserialize.register(Array, _deserialize)
# Arrays in a graph, or inside another object, arrive as pickles.
_stored.uses_default_device = lambda: bool(_workers())
shuffles._mean_shard_size = functools.partial(_mean_shard_size, shuffles._mean_shard_size)
