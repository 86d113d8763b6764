"""Exit and fork while other threads are inside calls. Each case is a program of its own."""

import sys
import textwrap

import pytest
from programs import output_of

WORKS = {
    "sum": "hr.sum(x)",
    "numpy": "hr.sum(np.ones(1000)).numpy()",
    "queue": "with queue: hr.sum(x)",
    "generator": "generator.normal(100_000)",
    "new text": "hr.Map('y = x + 1;')(x=x) == np.float64(1)",
    "timer": "hr.Timer(hr.Queue('cpu'), warm=True).seconds(lambda: hr.sum(x))",
}


def run_beside(work, ending):
    program = f"""
        import os, signal, threading, time
        import headrace as hr, numpy as np
        x, queue = hr.ones(1000, device="cpu"), hr.Queue("cpu")
        generator = hr.random.Generator(1, device="cpu")
        def work():
            {work}
        def loop():
            while True:
                work()
        work()
        for _ in range(3):
            threading.Thread(target=loop, daemon=True).start()
        time.sleep(0.02)
        """
    text = textwrap.dedent(program) + textwrap.dedent(ending)
    return output_of(sys.executable, "-W", "ignore", "-c", text, timeout=60)


@pytest.mark.parametrize("work", WORKS)
def test_the_process_may_exit_while_daemon_threads_call(work):
    for _ in range(2):
        assert run_beside(WORKS[work], "print('done')") == "done\n"


@pytest.mark.parametrize("work", WORKS)
def test_a_forked_child_may_make_the_call_that_another_thread_was_in(work):
    ending = """
        statuses = set()
        for _ in range(20):
            if (child := os.fork()) == 0:
                signal.alarm(10)
                work()
                os._exit(0)
            statuses.add(os.waitpid(child, 0)[1])
        print(statuses)
        """
    assert run_beside(WORKS[work], ending) == "{0}\n"


def test_generators_with_no_seed_differ():
    program = "import headrace as hr; print(hr.random.Generator().seed, hr.random.Generator().seed)"
    seeds = [seed for _ in range(2) for seed in output_of(sys.executable, "-c", program).split()]
    assert len(set(seeds)) == 4
