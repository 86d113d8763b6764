"""SciPy and scikit-learn on the arrays of the device that the argument names, beside NumPy's.

It prints each case that fails. It is a program since SciPy reads SCIPY_ARRAY_API as it is imported.
"""

import functools
import sys
import traceback
import warnings

import headrace as hr
import numpy as np
import sklearn
from library_calls import CALLS, halves, values_in
from numpy.testing import assert_allclose
from scipy import cluster, differentiate, integrate, special, stats
from scipy.optimize import elementwise
from sklearn.metrics import pairwise
from sklearn.utils import all_estimators, get_tags
from sklearn.utils.estimator_checks import check_array_api_input

MORE_CALLS = {
    "bartlett": lambda x, k: stats.bartlett(*halves(x)),
    "chisquare": lambda x, k: stats.chisquare(x),
    "entropy of two": lambda x, k: stats.entropy(*halves(x)),
    "gmean": lambda x, k: stats.gmean(x, weights=x),
    "iqr": lambda x, k: stats.iqr(x, axis=0),
    "kurtosistest": lambda x, k: stats.kurtosistest(x),
    "linregress": lambda x, k: stats.linregress(x[:, 0], x[:, 1]),
    "mode": lambda x, k: stats.mode(k),
    "moment": lambda x, k: stats.moment(x, order=[2, 3]),
    "pearsonr of vectors": lambda x, k: stats.pearsonr(x[:, 0], x[:, 1]),
    "quantile": lambda x, k: stats.quantile(x, x[0, 0] / 2),
    "rankdata": lambda x, k: stats.rankdata(k),
    "trim_mean": lambda x, k: stats.trim_mean(x, 0.1),
    "ttest_1samp": lambda x, k: stats.ttest_1samp(x[:, 0], 0.5),
    "variation": lambda x, k: stats.variation(x),
    "softmax": lambda x, k: (special.softmax(x, axis=1), special.log_softmax(x, axis=0)),
    "special on the device": lambda x, k: special.ndtri(special.expit(special.gammaln(x))),
    "special on the host": lambda x, k: special.gammainc(x, 2.0),
    "trapezoid": lambda x, k: (integrate.trapezoid(x), integrate.cumulative_trapezoid(x, axis=0)),
    "simpson": lambda x, k: (integrate.simpson(x), integrate.cumulative_simpson(x, axis=0)),
    "tanhsinh": lambda x, k: integrate.tanhsinh(special.erf, x[0] - 1, x[1] + 1).integral,
    "derivative": lambda x, k: differentiate.derivative(special.ndtr, x[0]).df,
    "find_root": lambda x, k: elementwise.find_root(lambda t: t**3 - 2, (x[0], x[1] + 2)).x,
    "whiten": lambda x, k: cluster.vq.whiten(x),
    "distances": lambda x, k: (pairwise.euclidean_distances(x), pairwise.cosine_similarity(x)),
}

# By default these take a solver or a start that needs NumPy's arrays.
SETTINGS = {
    "GaussianMixture": {"init_params": "random", "covariance_type": "diag"},
    "LinearDiscriminantAnalysis": {"solver": "svd"},
    "Nystroem": {"n_components": 5},
    "PCA": {"svd_solver": "full", "n_components": 3},
    "Ridge": {"solver": "svd"},
    "RidgeClassifier": {"solver": "svd"},
}


def check_call(call, device):
    x = np.random.default_rng(1).uniform(0.1, 1, (40, 6))
    k = np.arange(40) % 7 % 3
    found = values_in(call(hr.array(x, device=device), hr.array(k, device=device)))
    for ours, expected in zip(found, values_in(call(x, k)), strict=True):
        if np.ndim(expected) or not isinstance(ours, int | float):
            assert isinstance(ours, hr.Array) and ours.device == device, repr(ours)
        assert_allclose(np.asarray(ours), expected, 1e-7, 1e-9)


def estimators():
    for name, kind in all_estimators():
        try:
            estimator = kind(**SETTINGS.get(name, {}))
            tags = get_tags(estimator)
        except (TypeError, AttributeError):  # it wraps another
            continue
        if tags.array_api_support and tags.input_tags.two_d_array:
            yield name, estimator


def main():
    device = hr.Device(sys.argv[1])
    sklearn.set_config(array_api_dispatch=True)
    warnings.simplefilter("ignore")
    calls = CALLS | MORE_CALLS
    cases = {name: functools.partial(check_call, call, device) for name, call in calls.items()}
    for name, estimator in estimators():
        cases[f"check_array_api_input of {name}"] = functools.partial(
            check_array_api_input, name, estimator, "headrace", device, "float64", check_values=True
        )
    assert len(cases) > len(calls) + 10
    for name, case in cases.items():
        try:
            case()
        except Exception:
            print(name, traceback.format_exc(-4))


if __name__ == "__main__":
    main()
