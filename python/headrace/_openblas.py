"""Shows the library where the scipy-openblas32 wheel keeps BLAS and LAPACK."""

import importlib.util
import os
from pathlib import Path


def announce() -> None:
    # An import would load the library, which most programs never need.
    spec = importlib.util.find_spec("scipy_openblas32")
    if spec and spec.origin:
        os.environ.setdefault("HEADRACE_BLAS_PATH", str(Path(spec.origin).parent / "lib"))
