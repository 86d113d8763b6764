"""Shows the library where NVIDIA's wheels keep NVRTC."""

import importlib.util
import os
from pathlib import Path


def announce() -> None:
    spec = importlib.util.find_spec("nvidia")
    roots = (spec.submodule_search_locations or []) if spec else []
    folders = {
        str(path.parent) for root in roots for path in Path(root).glob("*/lib/libnvrtc.so.*")
    }
    if folders:
        os.environ.setdefault("HEADRACE_NVRTC_PATH", ":".join(sorted(folders)))
