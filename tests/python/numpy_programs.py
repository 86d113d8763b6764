"""Programs as NumPy's users write them. Each yields its results, for any module as `np`."""

import collections
import math


def noise(np, *shape):
    """The same values in [0, 1) in any library."""
    return (np.arange(math.prod(shape)) * 7919 % 1009 / 1009).reshape(shape)


def quickstart(np):
    a = np.arange(15).reshape(3, 5)
    yield a.shape, a.ndim, a.dtype.name, str(a.dtype), a.itemsize, a.size, a.strides, str(a)
    yield np.array([[1, 2], [3, 4]], dtype=complex), np.array([(1.5, 2, 3), (4, 5, 6)])
    yield np.zeros((2, 3), int), np.ones((2, 2), np.int16), np.full(3, 7, "f4"), np.eye(3, k=1)
    yield np.arange(10, 30, 5), np.arange(0, 2, 0.3), np.linspace(0, 2 * np.pi, 9), np.identity(2)
    yield a.sum(axis=0), a.min(1), a.cumsum(axis=1), a.cumsum(), a.ravel(), a.T.flatten()
    yield np.fromfunction(lambda x, y: 10 * x + y, (3, 4), dtype=int)[::-1, 1]
    yield np.vstack((a, a[0])), np.hstack((a, a)), np.column_stack((a[0], a[1])), np.r_[1:4, 0, 4]
    yield np.hsplit(a, (1, 3)), np.array_split(a, 2, axis=1), np.c_[a[0], a[1]], np.dstack([a, a])
    yield [int(v) for v in a.flat], a.item(7), a.item(1, 2), isinstance(a, np.ndarray)


def views_and_copies(np):
    a = np.arange(12.0).reshape(3, 4)
    a[:, 1:3][1] = 10
    a.ravel()[0] = -1
    a.flatten()[1] = -2
    a[:, ::2].ravel()[2] = -3
    a[[0, 1]][0] = -4
    a.view()[2, 3] = -5
    a.T.swapaxes(0, 1)[2, 0] = -6
    np.split(a, 3)[1][0, 3] = -7
    np.array(a)[0] = np.asarray(a)[2, 2] = -8
    np.rot90(a)[0, 0] = -9
    a.flat[::5] += 100
    diagonal = np.diag(a)
    a *= 2
    yield a, diagonal, a.T.flags.f_contiguous, a.T.flags["C_CONTIGUOUS"]
    row = a[a[:, 0].argmax()]
    row += 1
    a[a.argmin() % 3][1] = 0
    a.conj()[0, 1] = 5
    a[:, 2].flat = [1, 2]
    yield a
    total = np.array(1.0)
    other = total
    total += 1
    yield other, a.reshape(2, 6, order="F"), a.ravel("F"), np.ascontiguousarray(a.T).strides


def scalars(np):
    x = np.array([3, 1, 4, 1, 5])
    yield [0] * x.max(), x[1] * (1, 2), "#" * x[0], list(range(x[2])), "abcde"[x.argmax()]
    yield len(set(x)), collections.Counter(x)[1], {1: "one"}[x[1]], sorted(x), max(x), sum(x)
    yield f"{x.mean():.2f} {x[0]:03d} {x.sum()} {x.mean()}", round(x.std(), 2), round(x.mean())
    yield math.floor(x.mean()), math.sqrt(x[2]), np.zeros(x.max()), np.ones(x[:2]), x[: x[0]]
    yield np.linspace(x.min(), x.max(), 3), np.arange(x.min(), x.max()), np.full(2, x.mean())
    yield np.isscalar(x[0]), np.isscalar(x), isinstance(x[0], np.int64), list(reversed(x))
    yield isinstance(x[0], np.integer), isinstance(x[0], np.floating), isinstance(x, np.number)
    yield issubclass(np.float32, np.floating), x.mean().is_integer()
    halves = x.astype(np.float16)
    for kept in x.mean().astype(int), x[0].copy(), halves @ halves, np.round(x[4], -1):
        changed = kept
        changed += 1
        yield kept, hash(kept)
    yield np.sqrt(16), int(np.ceil(2.5)), np.round(2.675, 2), np.float32(0.1) * x, np.exp(1)
    yield np.array([x.sum(), x.mean()]), np.array([[x[0], 2], [1, x[1]]]), np.array([x, x * 2.0])
    yield np.eye(x[0]), x.reshape(x[1], -1), np.roll(x, x[1]), np.repeat(x, x[0]), divmod(x[4], 2)


def types(np):
    x = np.array([1.7, -2.2, 300.9], dtype=np.float32)
    yield x.dtype == np.float32, x.dtype == "float32", x.dtype.kind, x.dtype.type(2), x.nbytes
    yield x.astype(int), x.astype("bool"), x.astype(np.dtype("f2")), np.int32(x), np.float64([1, 2])
    yield (x + 1.0), (x + np.float64(1)), np.uint8([200]) + np.uint8(100), np.int8([1]) / 2
    yield np.issubdtype(x.dtype, np.floating), np.issubdtype(np.int8, np.integer)
    yield np.finfo(np.float32).eps, np.finfo(float).max, np.iinfo(np.int16).min, np.iinfo(int).max
    yield str(np.result_type(x, np.int32)), np.can_cast(np.int32, np.float32), x.view(np.uint32)
    yield np.isdtype(x.dtype, "real floating"), np.zeros_like(x, dtype=bool), np.ones_like([1, 2])
    yield np.linspace(0, 10, 4, dtype=int), np.linspace(x[0], x[1], 3), np.arange(3, dtype=np.uintc)
    yield np.array([]), np.array([True, 2]), np.array(range(3), ndmin=2), np.full_like(x, np.nan)


def linear_regression(np):
    x = noise(np, 30, 2)
    y = x @ [2.0, -3.0] + 0.5
    design = np.hstack([np.ones((len(x), 1)), x])
    theta = np.zeros(3)
    for _ in range(20):
        theta -= 0.5 / len(y) * design.T.dot(design.dot(theta) - y)
    yield theta, np.linalg.inv(design.T @ design) @ design.T @ y
    yield np.linalg.lstsq(design, y, rcond=None)[0], np.polyfit(x[:, 0], y, 1), np.corrcoef(x.T)
    yield 1 - np.sum((y - design @ theta) ** 2) / np.sum(np.square(y - np.mean(y)))


def neural_network(np):
    x, labels = noise(np, 12, 4).astype(np.float32), np.arange(12) % 3
    w1, w2 = noise(np, 4, 5) - 0.5, noise(np, 5, 3) - 0.5
    one_hot = np.zeros((labels.size, labels.max() + 1))
    one_hot[np.arange(labels.size), labels] = 1
    for _ in range(3):
        hidden = np.maximum(0, np.dot(x, w1))
        scores = np.exp(hidden @ w2 - np.max(hidden @ w2, axis=1, keepdims=True))
        p = scores / np.sum(scores, axis=1, keepdims=True)
        yield -np.log(p[range(12), labels]).mean()
        p[range(12), labels] -= 1
        back = p @ w2.T
        back[hidden <= 0] = 0
        w2 += -0.1 * hidden.T @ p
        w1 += -0.1 * x.T @ back
    yield w1, w2, one_hot, np.eye(3)[labels], np.mean(np.argmax(hidden @ w2, axis=1) == labels)


def k_means(np):
    points = noise(np, 40, 2)
    centres = points[[0, 10, 20]].copy()
    for _ in range(10):
        distances = np.linalg.norm(points[:, np.newaxis] - centres, axis=2)
        labels = distances.argmin(axis=1)
        moved = np.array([points[labels == k].mean(axis=0) for k in range(3)])
        if np.allclose(moved, centres):
            break
        centres = moved
    yield centres, np.bincount(labels), np.unique(labels, return_counts=True)
    yield np.argsort(distances[:, 0], kind="stable")[:5], np.where(labels == 1)[0]


def game_of_life(np):
    board = (noise(np, 8, 8) > 0.6).astype(np.uint8)
    for _ in range(3):
        around = sum(np.roll(np.roll(board, i, 0), j, 1) for i in (-1, 0, 1) for j in (-1, 0, 1))
        around -= board
        board = ((around == 3) | (board == 1) & (around == 2)).astype(board.dtype)
    yield board, np.count_nonzero(board), np.argwhere(board), np.pad(board, 1), board.any(axis=0)


def mandelbrot(np):
    y, x = np.ogrid[-1:1:9j, -2:1:11j]
    c = x + y * 1j
    z, escape = np.zeros_like(c), np.full(c.shape, 8, dtype=int)
    alive = np.full(c.shape, True, dtype=bool)
    for i in range(8):
        z[alive] = z[alive] ** 2 + c[alive]
        gone = (z * np.conj(z)).real > 4.1
        escape[gone & alive] = i
        alive[gone] = False
    yield escape, np.abs(z), np.angle(c, deg=True), np.real(c), c.imag, c.conjugate()


def heat_equation(np):
    x, y = np.meshgrid(np.linspace(0, 1, 8), np.linspace(0, 2, 6))
    u = np.exp(-((x - 0.5) ** 2 + (y - 1) ** 2) / 0.1)
    for _ in range(5):
        old = u.copy()
        u[1:-1, 1:-1] = (old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2]) / 4
        u[0, :] = u[-1, :] = 0
        u[:, [0, -1]] = u[:, [1, -2]]
    yield u, np.abs(u - old).max(), np.gradient(u), np.unravel_index(u.argmax(), u.shape)
    yield np.meshgrid([1, 2], [3.0], [4, 5], indexing="ij", sparse=True), np.mgrid[0:2, 0:3]


def runge_kutta(np):
    def lorenz(state):
        x, y, z = state
        return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    times, h = np.linspace(0, 0.1, 6, retstep=True)
    path = np.empty((len(times), 3))
    path[0] = (1.0, 1.0, 1.0)
    for i, _ in enumerate(times[:-1]):
        k1 = lorenz(path[i])
        path[i + 1] = path[i] + h * lorenz(path[i] + h / 2 * k1)
    yield path, np.diff(path, axis=0), np.trapezoid(path[:, 0], times), np.append(times, 1)


def signals(np):
    t = np.arange(0, 1, 1 / 32)
    wave = np.sin(2 * np.pi * 3 * t) + 0.5 * np.cos(np.deg2rad(1800 * t))
    for taps in np.ones(4) / 4, np.hanning(5), [1.0], np.arange(40.0):
        yield [np.convolve(wave, taps, mode) for mode in ("full", "same", "valid")]
    yield np.convolve([1, 2, 3], [0, 1, 2]), np.convolve(wave.astype("f4"), np.float32([1, 2]))
    yield np.abs(np.fft.rfft(wave)), np.fft.fftfreq(4), np.interp([0.11, 0.5], t, wave)
    yield np.sqrt(np.mean(wave**2)), np.flatnonzero(np.diff(np.sign(wave + 0.01))), np.ptp(wave)
    yield np.lib.stride_tricks.sliding_window_view(wave, 4).max(axis=-1)


def images(np):
    image = (noise(np, 6, 8, 3) * 255).astype(np.uint8)
    grey = np.dot(image[..., :3], [0.299, 0.587, 0.114])
    yield grey, np.clip(image * 1.5, 0, 255).astype("uint8"), 255 - image, image + image
    yield np.fliplr(image), np.flipud(grey), np.transpose(image, (2, 0, 1)), image[::2, ::-1, ::-1]
    yield [np.rot90(image, k, (2, 1)) for k in range(-1, 4)]
    yield grey.reshape(3, 2, 4, 2).mean(axis=(1, 3)), np.where(grey > 128, 255, 0), image >> 4
    yield np.histogram(image, bins=4, range=(0, 256)), np.stack([grey] * 3, axis=-1)
    yield np.pad(grey, 1, "edge"), np.pad(grey, (1, 2), constant_values=(1, 2)), np.tile(grey, 2)
    image[grey < 100] = [255, 0, 0]
    yield image, np.arange(256)[::-1][image], np.kron(np.eye(2), grey[:2, :2]), image.tobytes()


def missing_values(np):
    data = noise(np, 5, 4)
    data[data < 0.2] = np.nan
    yield np.isnan(data).sum(0), np.nanmean(data, axis=0), np.nansum(data), np.nanmax(data, 1)
    yield np.nan_to_num(data), data[~np.isnan(data).any(axis=1)], np.nanstd(data), data.max()
    rows, columns = np.where(np.isnan(data))
    data[rows, columns] = np.take(np.nanmedian(data, axis=0), columns)
    yield data, np.percentile(data, [25, 75]), np.median(data), np.cov(data, rowvar=False)
    yield np.std(data, ddof=1), np.average(data, axis=1, weights=[1, 2, 3, 4]), data.round(2)
    yield np.sum(data, where=data > 0.5), data[:0].max(initial=-np.inf), np.around(data * 99, -1)
    yield np.isclose([1, np.inf, np.nan], [1 + 1e-9, np.inf, np.nan], equal_nan=True)
    yield np.array_equal(data, data), np.array_equal(data, data[0]), np.allclose(data[0, 0], 1)


def finance(np):
    prices = 100 * np.cumprod(1 + (noise(np, 20) - 0.5) / 10)
    returns = np.diff(prices) / prices[:-1]
    yield np.min(prices / np.maximum.accumulate(prices) - 1), np.log(prices[1:] / prices[:-1])
    running = np.cumsum(np.insert(prices, 0, 0))
    yield (running[5:] - running[:-5]) / 5, np.power(1.05, np.arange(4)), np.mod(prices, 7)
    yield np.select([returns > 0.02, returns < -0.02], [1, -1], 0), np.digitize(returns, [0])
    yield np.divide(1, returns.clip(min=0), out=np.zeros_like(returns), where=returns > 0)
    yield np.concatenate(([0], returns)), np.logspace(0, 2, 3), np.searchsorted(running, 500)


def primes(np):
    sieve = np.ones(60, dtype=bool)
    sieve[:2] = False
    for i in range(2, int(np.sqrt(60)) + 1):
        if sieve[i]:
            sieve[i * i :: i] = False
    found = np.nonzero(sieve)[0]
    yield found.tolist(), 7 in found, np.isin([4, 5], found), np.gcd.reduce(found * 6)
    yield np.multiply.outer(found[:3], found[:4]), np.add.reduce(found), np.prod(found[:9])
    yield np.logical_and.reduce([found > 5, found < 30]), np.setdiff1d(np.arange(9), found)
    counts = np.zeros(10, int)
    np.add.at(counts, found % 10, 1)
    counts[found % 10] += 100
    yield counts, np.bitwise_xor.accumulate(found), np.delete(found, [0, 1]), -found // 4


def elimination(np):
    a = noise(np, 4, 4) + np.diag([1, 0, 2, 3])
    m = np.concatenate((a, np.arange(4.0)[:, None]), axis=1)
    for i in range(4):
        pivot = i + np.argmax(np.abs(m[i:, i]))
        m[[i, pivot]] = m[[pivot, i]]
        m[i] /= m[i, i]
        for j in range(4):
            if j != i:
                m[j] -= m[j, i] * m[i]
    yield m[:, -1], np.linalg.solve(a, np.arange(4)), np.linalg.det(a), np.trace(a), np.triu(a, 1)
    yield [np.linalg.norm(a, order) for order in (None, "fro", 1, 2, np.inf)]
    yield [np.linalg.norm(a[0], order) for order in (None, 0, 1, 3, -np.inf)], np.tril(a, -1)
    yield np.linalg.eigh(a + a.T).eigenvalues, np.einsum("ij,kj->ik", a, a), np.inner(a, a)
    np.fill_diagonal(a, 0)
    yield a, np.cross(a[0, :3], a[1, :3]), np.vdot(a * 1j, a), a[np.triu_indices(4, 1)]


def sorting(np):
    x = np.floor(noise(np, 3, 6) * 50)
    order = x[0].argsort()
    yield np.sort(x, axis=None), x[:, order], np.take_along_axis(x, np.argsort(x), axis=1)
    x[1].sort()
    x[2].fill(3)
    np.put(x, [0, 1], [-1, -2])
    np.copyto(x[2], x[0], where=x[0] > 20)
    np.putmask(x, x > 45, 45)
    yield x, x[np.ix_([0, 2], [1, 3])], np.apply_along_axis(lambda row: row.max() - row[0], 1, x)
    yield np.vectorize(lambda v: v + 1 if v > 5 else 0.0)(x) + x, np.atleast_2d(x[0]), np.size(x, 1)


def dynamic_programming(np):
    first, second = "kitten", "sitting"
    cost = np.zeros((len(first) + 1, len(second) + 1), dtype=np.int32)
    cost[:, 0], cost[0] = np.arange(len(first) + 1), range(len(second) + 1)
    for i, j in np.ndindex(len(first), len(second)):
        change = cost[i][j] + (first[i] != second[j])
        cost[i + 1][j + 1] = min(cost[i, j + 1] + 1, cost[i + 1, j] + 1, change)
    yield cost, cost[-1, -1] == 3
    paths = np.where(noise(np, 5, 5) > 0.5, noise(np, 5, 5), np.inf)
    for k in range(5):
        np.minimum(paths, paths[:, k, None] + paths[None, k, :], out=paths)
    yield paths, np.isfinite(paths).all(), np.isposinf(paths)


def monte_carlo(np):
    """Its values differ between libraries, so it yields what does not."""
    rng = np.random.default_rng(42)
    x, y = rng.uniform(-1, 1, size=(2, 20000))
    yield abs(4 * np.mean(x**2 + y**2 <= 1) - np.pi) < 0.06
    walks = rng.choice([-1, 1], size=(200, 100)).cumsum(axis=1)
    yield (
        8 < walks[:, -1].std() < 12,
        np.unique(rng.integers(1, 7, 500)),
        rng.integers(3, size=2).shape,
    )
    deck = np.arange(10)
    rng.shuffle(deck)
    yield np.sort(deck), (deck != np.arange(10)).any(), np.sort(rng.permutation(5))
    yield np.round(rng.normal([0, 10], [1, 2], (20000, 2)).std(axis=0), 1)
    yield np.round(rng.exponential(2, 20000).mean()), np.round(rng.poisson(3, 9000).mean())
    yield type(rng.random()), type(rng.normal(1, 0)), rng.random(2, dtype=np.float32).dtype.name
    np.random.seed(0)
    drawn = np.random.randn(3, 2), np.random.rand(), np.random.randint(0, 5, size=4)
    np.random.seed(0)
    yield np.array_equal(drawn[0], np.random.randn(3, 2)), type(drawn[1]), drawn[2].shape
    yield np.sort(np.random.choice(4, 4, replace=False)), np.random.normal(size=(2, 1)).shape


PROGRAMS = [
    quickstart,
    views_and_copies,
    scalars,
    types,
    linear_regression,
    neural_network,
    k_means,
    game_of_life,
    mandelbrot,
    heat_equation,
    runge_kutta,
    signals,
    images,
    missing_values,
    finance,
    primes,
    elimination,
    sorting,
    dynamic_programming,
    monte_carlo,
]
