"""Headrace's chunks on two worker processes, on the loopback address.

The tasks are nested functions, which travel by value, so a worker imports Headrace only when it
meets one of its arrays.
"""

import contextlib
import os
import re
import signal
import time
from pathlib import Path

import dask
import dask.array as da
import headrace as hr
import numpy as np
import psutil
from distributed import Client, LocalCluster, wait

MIB = 2**20
LIMIT = 600 * MIB
COLUMNS = 4096
CHUNK_ROWS = 256  # 8 MiB
ROWS = 80 * CHUNK_ROWS


@contextlib.contextmanager
def workers(count, device, folder, **options):
    settings = {
        "array.backend": "headrace",
        "temporary-directory": str(folder),
        "distributed.worker.memory.target": 0.25,  # an OpenCL compiler takes a third of the limit
    }
    with (
        hr.Queue("cpu"),  # the client need not have the workers' device
        dask.config.set(settings),
        LocalCluster(
            n_workers=count,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            memory_limit=LIMIT,
            env={"HEADRACE_DEVICE": device.id},
            **options,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_an_array_larger_than_a_worker_outlives_the_loss_of_one(device, tmp_path):
    device_id, lost = device.id, tmp_path / "lost"

    def end_this_worker_once(chunk, block_id):
        assert chunk.device.id == device_id
        if block_id[0] == 40 and not lost.exists():
            lost.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    def peak_memory():
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    with workers(2, device, tmp_path, threads_per_worker=1) as client:
        first = set(client.run(os.getpid).values())
        x = (da.arange(ROWS, dtype="f8", chunks=CHUNK_ROWS)[:, None] + hr.arange(COLUMNS)).persist()
        assert x.nbytes > LIMIT
        wait(x, timeout=120)
        assert any(client.run(lambda dask_worker: len(dask_worker.data.slow)).values())

        # Each task gives one row, which would keep a whole chunk alive if it stayed pending.
        read = x.map_blocks(end_this_worker_once, meta=x._meta)
        sums = client.compute((read * read + 1).sum(axis=0)).result(timeout=120)

        i, j = np.arange(ROWS), np.arange(COLUMNS)
        expected = (i * i).sum() + 2 * j * i.sum() + ROWS * (j * j + 1)
        assert sums.device == "cpu"
        np.testing.assert_array_equal(sums.numpy(), expected)
        assert first - set(client.run(os.getpid).values()) == {int(lost.read_text())}
        assert max(client.run(peak_memory).values()) < LIMIT


def test_workers_rechunk_among_themselves(device, tmp_path):
    with workers(2, device, tmp_path, threads_per_worker=1):
        for side in 8, 512:  # small pieces travel together, and large ones apart
            x = da.arange(side * side, chunks=side * side // 4).reshape(side, side)
            turned = x.rechunk((side, side // 2), method="p2p") + np.arange(side)
            expected = np.arange(side * side).reshape(side, side) + np.arange(side)
            np.testing.assert_array_equal(turned.compute().numpy(), expected)


def test_a_worker_lends_its_threads_and_gets_idle_memory_back(tmp_path):
    def thread_count():
        return psutil.Process().num_threads()

    def resident():
        return psutil.Process().memory_info().rss

    def drop_much_memory():
        x = hr.arange(LIMIT // 2 // 8)
        hr.evaluate(x)
        return resident()

    with workers(1, hr.Device("cpu"), tmp_path, threads_per_worker=9) as client:
        (before,) = client.run(thread_count).values()
        wait(client.submit(lambda: hr.arange(2**22) * 2), timeout=60)
        (after,) = client.run(thread_count).values()
        assert after >= before + 9

        assert client.submit(drop_much_memory).result(timeout=60) > LIMIT // 2
        deadline = time.monotonic() + 30
        while max(client.run(resident).values()) > LIMIT // 2:
            assert time.monotonic() < deadline
            time.sleep(0.05)
