"""Calls of SciPy and scikit-learn, which run on the arrays of any library.

Each takes a matrix x of positive reals with an even count of rows and columns, and a class k for
each row. SCIPY_ARRAY_API=1 must be set before this is imported, and scikit-learn's
array_api_dispatch before a call.
"""

from collections.abc import Callable, Iterator
from typing import Any

from scipy import special, stats
from sklearn import (
    base,
    decomposition,
    linear_model,
    metrics,
    mixture,
    naive_bayes,
    preprocessing,
)


def halves(x: Any) -> tuple[Any, Any]:
    middle = x.shape[1] // 2
    return x[:, :middle], x[:, middle:]


def gaussian_mixture(x: Any) -> Any:
    options = {"init_params": "random_from_data", "max_iter": 5, "tol": 0, "random_state": 0}
    return mixture.GaussianMixture(4, covariance_type="diag", **options).fit(x)


CALLS: dict[str, Callable[[Any, Any], Any]] = {
    "stats.zscore": lambda x, k: stats.zscore(x),
    "stats.skew": lambda x, k: stats.skew(x),
    "stats.describe": lambda x, k: stats.describe(x),
    "stats.ttest_ind": lambda x, k: stats.ttest_ind(x[::2], x[1::2]),
    "stats.pearsonr": lambda x, k: stats.pearsonr(*halves(x)),
    "stats.entropy": lambda x, k: stats.entropy(x, axis=1),
    "stats.circmean": lambda x, k: stats.circmean(x, axis=0),
    "special.logsumexp": lambda x, k: special.logsumexp(x, axis=1),
    "StandardScaler": lambda x, k: preprocessing.StandardScaler().fit_transform(x),
    "MinMaxScaler": lambda x, k: preprocessing.MinMaxScaler().fit_transform(x),
    "r2_score": lambda x, k: metrics.r2_score(x[::2], x[1::2]),
    "PCA": lambda x, k: decomposition.PCA(4, svd_solver="covariance_eigh").fit_transform(x),
    "GaussianNB": lambda x, k: naive_bayes.GaussianNB().fit(x, k).predict(x),
    "LogisticRegression": lambda x, k: linear_model.LogisticRegression(max_iter=10).fit(x, k),
    "GaussianMixture": lambda x, k: gaussian_mixture(x),
}


def values_in(result: Any) -> Iterator[Any]:
    """The arrays and numbers of a result, or the arrays that an estimator has learnt."""
    if isinstance(result, base.BaseEstimator):
        learnt = sorted(vars(result).items())
        yield from (
            value for name, value in learnt if getattr(value, "ndim", 0) and name != "n_iter_"
        )
    elif isinstance(result, tuple | list):
        for part in result:
            yield from values_in(part)
    else:
        yield result
