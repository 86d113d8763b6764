"""CuPy's level 2 routines, with scalars on the host and on the device."""

import cupy
import cupy.cublas
import numpy

n, k = 600, 7
random = numpy.random.default_rng(1)
a, x, y = random.normal(size=(n, n)), random.normal(size=n), random.normal(size=n)


def check(found, expected):
    numpy.testing.assert_allclose(found.get(), expected, atol=1e-10)


for stream in cupy.cuda.Stream.null, cupy.cuda.Stream(non_blocking=True):
    with stream:
        for scalar in float, lambda value: cupy.array(value, dtype=float):
            result = cupy.array(y)
            cupy.cublas.gemv("T", scalar(2), cupy.array(a), cupy.array(x), scalar(3), result)
            check(result, 2 * a.T @ x + 3 * y)

        result = cupy.array(a, order="F")
        cupy.cublas.ger(2.0, cupy.array(x), cupy.array(y), result)
        check(result, a + 2 * numpy.outer(x, y))

        diagonals = a[: k + 1]
        lower = sum(numpy.diag(diagonals[d, : n - d], -d) for d in range(k + 1))
        result = cupy.array(y)
        band = cupy.array(diagonals, order="F")
        cupy.cublas.sbmv(k, 1.0, band, cupy.array(x), 0.0, result, lower=True)
        check(result, (lower + numpy.tril(lower, -1).T) @ x)
