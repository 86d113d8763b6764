"""Programs in NumPy's style, for array_targets.py. `np` is the library that runs them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Array = Any
Results = tuple[Array, ...]

ROW_LENGTHS = (64, 197, 768, 1001, 4096, 12289, 32768, 50257, 131072)
ROW_ELEMENTS = 1 << 26


@dataclass(frozen=True)
class Input:
    """Uniformly random in [low, high), then cast."""

    shape: tuple[int, ...]
    low: float = -1
    high: float = 1
    dtype: str = "float32"


@dataclass(frozen=True)
class Case:
    """Each step's results replace the first inputs of the next."""

    function: Callable[..., Results]
    inputs: tuple[Input, ...]
    steps: int = 1
    tolerance: float = 1e-4  # of the norm of a result's error, relative to the result's norm


def seismic_wave(np: Any, pressure: Array, rate: Array, speed: Array) -> Results:
    """A leapfrog step of the 3-D wave equation, with fourth-order differences."""
    p = pressure
    near = (
        p[1:-3, 2:-2, 2:-2] + p[3:-1, 2:-2, 2:-2]
        + p[2:-2, 1:-3, 2:-2] + p[2:-2, 3:-1, 2:-2]
        + p[2:-2, 2:-2, 1:-3] + p[2:-2, 2:-2, 3:-1]
    )  # fmt: skip
    far = (
        p[:-4, 2:-2, 2:-2] + p[4:, 2:-2, 2:-2]
        + p[2:-2, :-4, 2:-2] + p[2:-2, 4:, 2:-2]
        + p[2:-2, 2:-2, :-4] + p[2:-2, 2:-2, 4:]
    )  # fmt: skip
    laplacian = 4 / 3 * near - far / 12 - 7.5 * p[2:-2, 2:-2, 2:-2]
    rate = rate + speed**2 * np.pad(laplacian, 2)
    return pressure + rate, rate


def develop_photo(np: Any, pixels: Array, colour_matrix: Array) -> Results:
    """White balance, colour correction and tone mapping of an 8-bit RGB image."""
    linear = (np.astype(pixels, np.float32) / 255) ** 2.2
    channel_means = np.mean(linear, axis=(0, 1))
    balanced = linear * (np.mean(channel_means) / channel_means)
    rgb = balanced @ colour_matrix.T
    luminance = 0.2126 * rgb[..., 0] + 0.7152 * rgb[..., 1] + 0.0722 * rgb[..., 2]
    mapped = np.clip(rgb / (1 + luminance[..., None]), 0.0, 1.0)
    return (np.astype(mapped ** (1 / 2.2) * 255 + 0.5, np.uint8),)


def climate_trend(np: Any, temperature: Array, time: Array) -> Results:
    """Each grid cell's trend, scatter and record, once its seasons are taken out."""
    months, rows, columns = temperature.shape
    by_year = temperature.reshape(months // 12, 12, rows, columns)
    anomaly = (by_year - np.mean(by_year, axis=0)).reshape(months, rows, columns)
    t = (time - np.mean(time))[:, None, None]
    slope = np.sum(t * anomaly, axis=0) / np.sum(t * t)
    residual = anomaly - slope * t
    return slope, np.sqrt(np.mean(residual**2, axis=0)), np.max(anomaly, axis=0)


def batch_norm_backward(np: Any, x: Array, dy: Array, gamma: Array, beta: Array) -> Results:
    """The gradients of silu(batch_norm(x)), with the channels on axis 1."""
    axes = (0, 2, 3)
    count = x.shape[0] * x.shape[2] * x.shape[3]
    centred = x - np.mean(x, axis=axes, keepdims=True)
    inverse_std = 1 / np.sqrt(np.mean(centred**2, axis=axes, keepdims=True) + 1e-5)
    normalised = centred * inverse_std
    z = gamma * normalised + beta
    sigmoid = 1 / (1 + np.exp(-z))
    dz = dy * sigmoid * (1 + z * (1 - sigmoid))
    dbeta = np.sum(dz, axis=axes, keepdims=True)
    dgamma = np.sum(dz * normalised, axis=axes, keepdims=True)
    return gamma * inverse_std * (dz - (dbeta + normalised * dgamma) / count), dgamma, dbeta


def lattice_boltzmann(np: Any, f: Array) -> Results:
    """Collision and streaming of a periodic 2-D fluid with nine velocities."""
    velocities = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
    weights = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4
    density = np.sum(f, axis=0)
    ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / density
    uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / density
    speed_squared = ux**2 + uy**2
    streamed = []
    for k, (cx, cy) in enumerate(velocities):
        along = cx * ux + cy * uy
        equilibrium = weights[k] * density * (1 + 3 * along + 4.5 * along**2 - 1.5 * speed_squared)
        streamed.append(np.roll(f[k] + 1.2 * (equilibrium - f[k]), (cy, cx), (0, 1)))
    return (np.stack(streamed),)


def gene_association(np: Any, genotypes: Array, trait: Array) -> Results:
    """Each variant's correlation with a trait. A genotype of 3 is missing, and takes the mean."""
    is_called = genotypes != 3
    dosage = np.astype(np.where(is_called, genotypes, 0), np.float32)
    mean = np.sum(dosage, axis=0) / np.astype(np.sum(is_called, axis=0), np.float32)
    centred = np.where(is_called, dosage - mean, 0.0)
    y = trait - np.mean(trait)
    return mean / 2, (y @ centred) / np.sqrt(np.sum(centred**2, axis=0) * np.sum(y**2))


def speech_levels(np: Any, audio: Array, window: Array) -> Results:
    """Each frame's level and rate of zero crossings, and the audio with its loud frames cut."""
    emphasised = audio[:, 1:] - 0.97 * audio[:, :-1]
    frames = emphasised.reshape(audio.shape[0], -1, window.shape[0])
    decibels = 10 * np.log10(np.mean((frames * window) ** 2, axis=-1) + 1e-10)
    crossings = np.sum(frames[..., 1:] * frames[..., :-1] < 0, axis=-1)
    excess = np.clip(decibels - np.mean(decibels, axis=1, keepdims=True), 0.0, None)
    gain = 10 ** (-0.75 * excess / 20)
    return decibels, crossings, (frames * gain[..., None]).reshape(audio.shape[0], -1)


def render_volume(np: Any, voxels: Array, colours: Array, absorption: Array) -> Results:
    """An image of a scan, by compositing the samples of each ray through two look-up tables."""
    level = np.astype(voxels, np.int32)
    thickness = absorption[level]
    light = np.exp(thickness - np.cumsum(thickness, axis=-1))
    weight = light * (1 - np.exp(-thickness))
    return np.sum(weight[..., None] * colours[level], axis=-2), np.sum(weight, axis=-1)


def programs(scale: int) -> dict[str, Case]:
    """With a scale above 1, the large arrays are that many times smaller."""
    grid = (max(320 // scale, 8), 320, 320)
    layer, channels = (max(128 // scale, 1), 96, 56, 56), (1, 96, 1, 1)
    people = 20000 // scale
    cases = [
        Case(seismic_wave, (Input(grid), Input(grid), Input(grid, 0.1, 0.4)), steps=4),
        Case(
            develop_photo,
            (Input((4000 // scale, 6000, 3), 0, 256, "uint8"), Input((3, 3), 0.1, 0.6)),
            tolerance=1e-3,
        ),
        Case(climate_trend, (Input((768, max(180 // scale, 1), 360), -10, 30), Input((768,)))),
        Case(batch_norm_backward, (Input(layer), Input(layer), Input(channels), Input(channels))),
        Case(lattice_boltzmann, (Input((9, 2000 // scale, 2000), 0.1, 0.12),), steps=4),
        Case(gene_association, (Input((people, 5000), 0, 3.1, "int8"), Input((people,)))),
        Case(speech_levels, (Input((max(64 // scale, 1), 800001)), Input((400,), 0, 1))),
        Case(
            render_volume,
            (
                Input((max(512 // scale, 1), 512, 160), 0, 256, "uint8"),
                Input((256, 3), 0, 1),
                Input((256,), 0, 0.05),
            ),
        ),
    ]
    return {case.function.__name__: case for case in cases}


def softmax(np: Any, x: Array) -> Results:
    e = np.exp(x - np.max(x, axis=-1, keepdims=True))
    return (e / np.sum(e, axis=-1, keepdims=True),)


def layer_norm(np: Any, x: Array, weight: Array, bias: Array) -> Results:
    centred = x - np.mean(x, axis=-1, keepdims=True)
    variance = np.mean(centred * centred, axis=-1, keepdims=True)
    return (centred / np.sqrt(variance + 1e-5) * weight + bias,)


def copy(np: Any, x: Array) -> Results:
    return (np.copy(x),)


def row_case(function: Callable[..., Results], dtype: str, length: int, scale: int) -> Case:
    """For softmax, layer_norm or copy."""
    x = Input((max(ROW_ELEMENTS // scale // length, 1), length), -4, 4, dtype)
    others = [Input((length,), dtype=dtype)] * 2 if function is layer_norm else []
    return Case(function, (x, *others), tolerance=3e-2 if dtype == "bfloat16" else 1e-4)
