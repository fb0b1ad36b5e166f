"""The synthetic problems of Zhao (2021), "Regularization Effect of Dropout".

Each has two balanced Gaussian classes, centred at plus and minus one mean vector.

==============  =============================  ========  ==============
Name            Mean                           Variance  Bayes accuracy
==============  =============================  ========  ==============
gaussian_2d     1 in both features             2         0.841
gaussian_10d    1 in all ten features          4         0.943
noise_10d       1 in the last feature, else 0  2         0.760
==============  =============================  ========  ==============

The thesis gives every problem a variance of 4. The variances here are the ones that its
published accuracies converge to.
"""

import math
from numbers import Integral
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_random_state

__all__ = ["PROBLEMS", "bayes_accuracy", "make_problem"]


class _Problem(NamedTuple):
    mean: tuple[float, ...]
    variance: float


_PROBLEMS = {
    "gaussian_2d": _Problem(mean=(1.0, 1.0), variance=2.0),
    "gaussian_10d": _Problem(mean=(1.0,) * 10, variance=4.0),
    "noise_10d": _Problem(mean=(0.0,) * 9 + (1.0,), variance=2.0),
}
PROBLEMS = tuple(_PROBLEMS)


def make_problem(
    name: str, n_samples: int = 1000, *, random_state: int | np.random.RandomState | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Draw shuffled rows from one of the thesis's problems.

    Parameters
    ----------
    name : {"gaussian_2d", "gaussian_10d", "noise_10d"}
        The problem. In "noise_10d" only the last feature tells the classes apart.
    n_samples : int, default=1000
        Number of rows. Class 0 gets the odd one.
    random_state : int, RandomState or None, default=None
        Pass an int for the same rows every time.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
        The features.
    y : ndarray of shape (n_samples,)
        0 for the class at minus the mean, 1 for the class at plus the mean.

    Examples
    --------
    >>> X, y = make_problem("noise_10d", 200, random_state=0)
    >>> X.shape, int(y.sum())
    ((200, 10), 100)
    """
    mean, variance = _look_up(name)
    if not isinstance(n_samples, Integral) or n_samples < 1:
        raise ValueError(
            f"{n_samples=} is not a number of rows. Pass a positive integer, as in n_samples=1000."
        )
    rng = check_random_state(random_state)
    y = rng.permutation(np.arange(n_samples) % 2)
    return rng.normal(np.outer(2 * y - 1, mean), math.sqrt(variance)), y


def bayes_accuracy(name: str) -> float:
    """Return the best accuracy that any classifier can reach on a problem.

    Parameters
    ----------
    name : {"gaussian_2d", "gaussian_10d", "noise_10d"}
        The problem.

    Returns
    -------
    accuracy : float
        The expected accuracy of the Bayes rule, which knows the two classes' distributions.

    Examples
    --------
    >>> round(bayes_accuracy("noise_10d"), 3)
    0.76
    """
    mean, variance = _look_up(name)
    return NormalDist().cdf(math.hypot(*mean) / math.sqrt(variance))


def _look_up(name: str) -> _Problem:
    if name not in PROBLEMS:
        raise ValueError(f"{name=} is not one of the thesis's problems. Choose from {PROBLEMS}.")
    return _PROBLEMS[name]
