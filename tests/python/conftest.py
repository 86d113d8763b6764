import os

import headrace as hr
import hypothesis
import pytest
from programs import leave_without

# Importing headrace.torch changes PyTorch, so that folder runs only when it is named.
collect_ignore = ["pytorch"]

# JAX would take most of a GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", params=["cpu", "cuda", "hip", "opencl"])
def device(request):
    """The last device of each back end."""
    if reason := hr.why_absent(request.param):
        leave_without(request.param, reason)
    return [device for device in hr.devices() if device.backend == request.param][-1]
