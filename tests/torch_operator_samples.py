#!/usr/bin/env python3
"""Runs PyTorch's own samples of its operators (OpInfo) on a device, and compares with its CPU.

    HEADRACE_DEVICE=opencl:0 tests/torch_operator_samples.py --types float32 int64 --only 'nn\\.'

It needs the package expecttest. Each sample runs as it is, with gaps between its elements, with
channels last, in place and with `out`, and its gradients are compared too. An operator passes if
all of that agrees. It is missing if something raised NotImplementedError, and wrong if anything
else went amiss. The type "errors" stands for the samples that must be refused. The status is 1 if
an operator is wrong.
"""

import argparse
import collections
import contextlib
import itertools
import json
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import headrace.torch
import torch
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = "headrace"

# Relative to each element, plus a tenth of that relative to the largest.
TOLERANCES = {torch.bfloat16: 4e-2, torch.float16: 5e-3, torch.float64: 1e-7}
TOLERANCE = 2e-4

UNDEFINED_VALUES = re.compile(r"(new_)?empty.*")
# Which of several equal elements their indices name is not defined.
UNDEFINED_INDICES = {"kthvalue", "median", "mode", "msort", "nanmedian", "topk"}
# CUDA's kernels, which the device follows, save their statistics in float32.
WIDE_STATISTICS = re.compile(r".*native_(batch|layer|group)_norm.*|_batch_norm_with_update")
TAKES_CPU_ARGUMENTS = {"tensor_split"}


class Mismatch(Exception):
    pass


def is_tensor(x):
    return isinstance(x, torch.Tensor)


def copy_to(device, x):
    """With the same strides, and all of the storage."""
    if not is_tensor(x):
        return device if isinstance(x, (str, torch.device)) and str(x) == "cpu" else x
    if x.layout != torch.strided:
        raise NotImplementedError("a sparse tensor")
    plain = x.detach().resolve_conj().resolve_neg()
    whole = plain.as_strided([plain.untyped_storage().nbytes() // x.element_size()], [1], 0)
    copied = whole.to(device, copy=True).as_strided(x.shape, plain.stride(), plain.storage_offset())
    return copied.detach().requires_grad_(x.requires_grad)


def widened(x):
    if is_tensor(x) and x.is_floating_point():
        return x.detach().double().requires_grad_(x.requires_grad)
    return x


def arguments_on(device, op, sample):
    if op.name in ("argsort", "sort"):  # an unstable sort's order of ties is not defined
        sample.kwargs.update(zip(("dim", "descending"), sample.args, strict=False), stable=True)
        sample.args = ()
    if op.name in TAKES_CPU_ARGUMENTS:
        return (copy_to(device, sample.input), *sample.args), sample.kwargs
    return tree_map(lambda x: copy_to(device, x), ((sample.input, *sample.args), sample.kwargs))


def returned(op, sample, args, options):
    return op(*args, **options)


def in_place(op, sample, args, options):
    x = args[0]
    places = torch.arange(x.untyped_storage().nbytes()).as_strided(x.shape, x.stride())
    if len(places.unique()) < x.numel():
        raise ValueError("a write to elements that overlap is not defined")
    op.inplace_variant(*args, **options)
    return args[0]


def to_out(op, sample, args, options):
    out = tree_map(lambda x: x.new_empty(0), op(*args, **options))
    op(*args, **options, out=out if is_tensor(out) else tuple(out))
    return out


def derivatives(results, arguments, **options):
    inputs = [x for x in tree_leaves(arguments) if is_tensor(x) and x.requires_grad]
    results = [y for y in tree_leaves(results) if is_tensor(y) and y.requires_grad]
    source = torch.Generator().manual_seed(1)
    weights = [(torch.randint(-8, 9, y.shape, generator=source) / 8).to(y) for y in results]
    return torch.autograd.grad(results, inputs, weights, materialize_grads=True, **options)


def gradients(op, sample, args, options, **others):
    results = sample.output_process_fn_grad(op(*args, **options))
    return derivatives(results, (args, options), **others)


def second_gradients(op, sample, args, options):
    return derivatives(gradients(op, sample, args, options, create_graph=True), (args, options))


def with_channels_last(x):
    if not is_tensor(x) or x.ndim not in (4, 5) or x.layout != torch.strided:
        return x
    return x.detach().movedim(1, -1).contiguous().movedim(-1, 1).requires_grad_(x.requires_grad)


def difference(actual, expected, tolerance, slack=0):
    """A description, or None if they agree."""
    actual, expected = (torch.as_tensor(x).detach().cpu() for x in (actual, expected))
    if not (expected.is_floating_point() or expected.is_complex()):
        close = actual == expected
    else:
        wide = torch.complex128 if expected.is_complex() else torch.float64
        actual, expected = actual.to(wide), expected.to(wide)
        sizes = expected.abs().nan_to_num(0, 0, 0)
        floor = max(float(sizes.max()) if sizes.numel() else 0, 0.5) * tolerance / 10 + slack
        close = torch.isclose(actual, expected, tolerance, floor, equal_nan=True)
    if close.all():
        return None
    return f"{actual[~close][:3].tolist()} is not {expected[~close][:3].tolist()}"


def check_kind(op, actual, expected, compares_layout):
    if not is_tensor(expected):
        return
    if expected.layout != torch.strided or not is_tensor(actual):
        raise Mismatch(f"it gave {type(actual)}")
    if actual.shape != expected.shape:
        raise Mismatch(f"the shape {list(actual.shape)} is not {list(expected.shape)}")
    is_wide = WIDE_STATISTICS.fullmatch(op.name) and actual.dtype == torch.float32
    if actual.dtype != expected.dtype and not is_wide:
        raise Mismatch(f"the type {actual.dtype} is not {expected.dtype}")
    if compares_layout and expected.is_contiguous() and not actual.is_contiguous():
        raise Mismatch(f"the strides {actual.stride()} are not contiguous")


def is_rounding(op, sample, form, k, ours, theirs, tolerance):
    """Whether it is at most four times as far from the result in float64 as PyTorch's own is."""
    if not is_tensor(theirs) or not theirs.is_floating_point():
        return False
    try:
        exact = tree_leaves(form(op, sample, *tree_map(widened, arguments_on("cpu", op, sample))))[
            k
        ]
    except RuntimeError:
        return False
    slack = 4 * float((theirs - exact).abs().nan_to_num(0, 0, 0).max())
    return not difference(ours, exact, tolerance, slack)


def compare(op, sample, form, dtype):
    state = torch.get_rng_state()
    try:
        expected = tree_leaves(form(op, sample, *arguments_on("cpu", op, sample)))
    except Exception:
        return False
    has_values = state.equal(torch.get_rng_state()) and not UNDEFINED_VALUES.fullmatch(op.name)
    actual = tree_leaves(form(op, sample, *arguments_on(DEVICE, op, sample)))
    if len(actual) != len(expected):
        raise Mismatch(f"it gave {len(actual)} results, not {len(expected)}")
    tolerance = TOLERANCES.get(dtype, TOLERANCE)
    for k, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        check_kind(op, ours, theirs, form is returned)
        is_undefined = op.name in UNDEFINED_INDICES and (k == 1 or "gradients" in form.__name__)
        if not has_values or (is_undefined and dtype not in (torch.float32, torch.float64)):
            continue
        if not isinstance(theirs, (torch.Tensor, int, float, complex)):
            continue
        fault = difference(ours, theirs, tolerance)
        if fault and not is_rounding(op, sample, form, k, ours, theirs, tolerance):
            raise Mismatch(f"result {k}: {fault}")
    return True


def refuses(op, sample):
    try:
        returned(op, sample, *arguments_on("cpu", op, sample))
    except Exception as error:
        why = str(error)
    else:
        return False
    try:
        results = returned(op, sample, *arguments_on(DEVICE, op, sample))
        tree_map(lambda x: x.cpu() if is_tensor(x) else x, results)
    except Exception:
        return True
    raise Mismatch(f"it was not refused: {why}")


def variants_of(op, sample):
    """The same values, laid out in other ways."""
    if "as_strided" in op.name or "resize" in op.name:
        return
    with contextlib.suppress(RuntimeError):  # it is sparse
        yield "with gaps", sample.noncontiguous()
    if with_channels_last(sample.input) is not sample.input:
        yield "channels last", sample.transform(with_channels_last)


def checks_of(op, type_name, options):
    """Yields a label, a function that tells if it compared anything, and that one's arguments."""
    if type_name == "errors":
        for each in op.error_inputs("cpu") if op.error_inputs_func else ():
            yield "errors", refuses, (op, each.sample_input)
        return
    dtype = getattr(torch, type_name)
    if not op.supports_dtype(dtype, "cpu"):
        return
    passes = {
        False: [returned, *[in_place] * bool(op.inplace_variant), *[to_out] * op.supports_out]
    }
    if op.supports_autograd and dtype in op.supported_backward_dtypes("cpu"):
        passes[True] = [gradients, *[second_gradients] * (options.twice and op.supports_gradgrad)]
    for needs_gradients, forms in passes.items():
        torch.manual_seed(0)
        make = op.reference_inputs if options.extremes and not needs_gradients else op.sample_inputs
        given = list(make("cpu", dtype, requires_grad=needs_gradients))
        for sample in given[:: -(-len(given) // options.samples) or 1]:
            for form in forms:
                yield form.__name__, compare, (op, sample, form, dtype)
            for label, variant in variants_of(op, sample):
                yield f"{forms[0].__name__}, {label}", compare, (op, variant, forms[0], dtype)


def judge(op, type_name, options):
    """The verdict, its reasons, and the number of comparisons."""
    faults = {"wrong": [], "missing": []}
    count = 0
    for label, check, arguments in checks_of(op, type_name, options):
        try:
            count += check(*arguments)
        except NotImplementedError as error:
            faults["missing"].append(f"{label}: {str(error)[:120]}")
        except Exception as error:
            given = " ".join(arguments[1].summary().split())[:400]
            faults["wrong"].append(f"{label}: {type(error).__name__}: {str(error)[:250]}; {given}")
    for verdict, reasons in faults.items():
        if reasons:
            return verdict, reasons, count
    return "pass" if count else "no samples", [], count


def on_host(function, *args, **options):
    raise Mismatch(f"it moved to the host for NumPy's {function}")


def work(taken, log_path, options):
    # It takes seconds, and may start CUDA, so only the workers import it and none is forked.
    from torch.testing._internal import common_methods_invocations as samples

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    # With its seed left alone, the generator's state shows whether a call was random.
    samples.wrapper_set_seed = lambda op, *args, **kwargs: op(*args, **kwargs)
    headrace._host.run = on_host
    ops = [op for op in samples.op_db if re.search(options.only, op.full_name)]
    tasks = list(itertools.product(options.types, ops))
    with open(log_path, "a", buffering=1) as log:
        while True:
            with taken.get_lock():
                k = taken.value
                taken.value += 1
            if k >= len(tasks):
                return
            type_name, op = tasks[k]
            task = [k, type_name, op.full_name]
            log.write(json.dumps([*task, "wrong", ["it did not finish"], 0]) + "\n")
            signal.alarm(options.seconds)
            log.write(json.dumps([*task, *judge(op, type_name, options)]) + "\n")


def run(options):
    """A worker that dies is replaced. Each task's last line in the log is its outcome."""
    context = multiprocessing.get_context("spawn")
    taken = context.Value("i", 0)

    def keep_working(path):
        while not is_interrupted.is_set():
            worker = context.Process(target=work, args=(taken, path, options), daemon=True)
            worker.start()
            worker.join()
            if worker.exitcode == 0 or taken.value == 0:
                return

    is_interrupted = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: is_interrupted.set())
    with tempfile.NamedTemporaryFile("r") as log:
        with ThreadPoolExecutor(options.jobs) as pool:
            list(pool.map(keep_working, [log.name] * options.jobs))
        outcomes = {k: outcome for k, *outcome in map(json.loads, log)}
    if not outcomes:
        sys.exit("no operator was run")
    return [outcomes[k] for k in sorted(outcomes)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    types = ["float32", "bfloat16", "int64", "bool", "errors"]
    parser.add_argument("--types", nargs="+", default=types)
    parser.add_argument("--only", default="", help="a pattern that the operators' names match")
    parser.add_argument("--samples", type=int, default=10**6, help="the most for each operator")
    parser.add_argument("--twice", action="store_true", help="compare second gradients too")
    parser.add_argument("--extremes", action="store_true", help="take the larger set of samples")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seconds", type=int, default=300, help="the limit for each operator")
    parser.add_argument("--reasons", type=int, default=1, help="how many to print for each")
    options = parser.parse_args()
    names = collections.defaultdict(list)
    counts = collections.Counter()
    for type_name, name, verdict, reasons, count in run(options):
        names[type_name, verdict].append(name)
        counts[type_name] += count
        for reason in reasons[: options.reasons]:
            print(f"{verdict} {name} {type_name} ({len(reasons)}): {reason}")
    print(f"PyTorch {torch.__version__}")
    for name in options.types:
        passed, missing, wrong = (names[name, each] for each in ("pass", "missing", "wrong"))
        print(f"{name}: {len(passed)} operators pass; {counts[name]} comparisons agree")
        print(f"  {len(missing)} missing:", *missing)
        print(f"  {len(wrong)} wrong:", *wrong)
    return any(names[name, "wrong"] for name in options.types)


if __name__ == "__main__":
    sys.exit(main())
