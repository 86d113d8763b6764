import threading
import time
from concurrent.futures import ThreadPoolExecutor

import headrace as hr
import numpy as np
import pytest

increment = hr.Map("x += 1;")


def test_an_array_follows_its_work_from_queue_to_queue(device):
    queues = [hr.Queue(device), hr.Queue(device), hr.Queue.current(device)]
    x = hr.zeros(1 << 20, dtype=hr.float32, device=device)
    for turn in range(30):
        with queues[turn % 3] as queue:
            assert hr.Queue.current().native_handle == queue.native_handle
            # The sum's memory is that of one that another queue has just dropped.
            x = hr.Map("y = x + 1;")(x=x)
    assert (x.numpy() == 30).all()
    device.release_memory()


def test_a_block_chooses_the_device_of_new_arrays(device):
    with hr.Queue(device) as queue:
        assert hr.empty(1).device == device
        queue.cache_policy = "keep"
        assert hr.Queue.current().cache_policy == "keep"
        queue.wait_for(hr.Queue("cpu"))
        queue.wait()
    assert hr.Queue.current(device).cache_policy == "default"


def test_threads_share_expressions_and_generators(device):
    generator = hr.random.Generator(1, device=device)

    def work(_):
        x = generator.integers(1000, high=1, dtype=hr.float32)
        for _ in range(50):
            increment(x=x)
        return x.numpy().sum()

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(work, range(16))) == [50000] * 16
    assert generator.position == 16000


def test_a_call_releases_the_gil():
    x = np.zeros(1 << 22)
    thread = threading.Thread(
        target=hr.Map("x = 1 + 0 * tan(sin(cos(x + index())));"), kwargs={"x": x}
    )
    thread.start()
    saw_it_half_done = False
    while thread.is_alive() and not saw_it_half_done:
        saw_it_half_done = 0 < sum(x[:: 1 << 16].tolist()) < 64
        time.sleep(0)
    thread.join()
    assert saw_it_half_done


def test_timer_runs_work_on_its_queue(device):
    queue = hr.Queue(device)
    timer = hr.Timer(queue, samples=3, warmups=1, warm=True)
    handles = []
    timer.seconds(lambda: handles.append(hr.Queue.current().native_handle))
    assert handles == [queue.native_handle] * 4
    assert timer.compare([timer.roof("copy", 1 << 20)])[0] > 0
    assert timer.seconds(timer.reread(16 << 10, 4)) > 0
    with pytest.raises(ValueError, match="1000"):
        timer.reread(1000, 4)
    with pytest.raises(ZeroDivisionError):
        timer.seconds(lambda: 1 / 0)


def test_to_device_runs_on_a_given_queue(device):
    x = hr.arange(3, device="cpu").to_device(device, stream=hr.Queue(device))
    assert x.to_device("cpu", stream=None).numpy().tolist() == [0, 1, 2]
