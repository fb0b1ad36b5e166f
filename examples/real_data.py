"""The real data and the command line that the scripts for both papers share.

Run those scripts as modules from the repository's root, so that they can import this file:

    python -m examples.thesis.penalty --quick
"""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_california_housing, fetch_openml

# Each set's name on OpenML, and how many of its rows come before the test rows.
_ON_OPENML = {
    "mnist": ("mnist_784", 60_000),
    "fashion_mnist": ("Fashion-MNIST", 60_000),
    "cifar10_subset": ("CIFAR_10", 50_000),
}
IMAGE_SETS = tuple(_ON_OPENML)


def make_parser(description):
    """A parser for `data`, `out` and `scale`, which is "full", "quick" or "toy"."""
    parser = ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument(
        "--data",
        type=Path,
        help="read real data from this folder, and download none: mnist.npz, fashion_mnist.npz "
        "and cifar10_subset.npz, each with uint8 X_train, y_train, X_test and y_test, and "
        "tabular/california_housing.csv.gz, with the column 'target'",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default="results",
        help="the folder for figures, tables and finished fits (default: results)",
    )
    scale = parser.add_mutually_exclusive_group()
    for name, meaning in [
        ("quick", "fewer and smaller fits, for a first look"),
        ("toy", "only check that the script runs; the numbers mean nothing"),
    ]:
        scale.add_argument(
            f"--{name}", dest="scale", action="store_const", const=name, help=meaning
        )
    parser.set_defaults(scale="full")
    return parser


def parse_arguments(parser):
    """Parse, and make the output folder. Small runs get their own, to spare a full run's files."""
    args = parser.parse_args()
    if args.scale != "full":
        args.out /= args.scale
    args.out.mkdir(parents=True, exist_ok=True)
    return args


def by_scale(args, *, full, quick, toy):
    """The value for the scale that the user asked for."""
    return {"full": full, "quick": quick, "toy": toy}[args.scale]


def load_images(name, folder=None):
    """Return X_train, y_train, X_test, y_test, with each image a float32 row in [0, 1].

    "mnist" is by LeCun, Cortes and Burges, and "fashion_mnist" by Xiao, Rasul and Vollgraf (2017).
    "cifar10_subset" is the first 500 training images of each class and the first 1,000 test images
    of Krizhevsky (2009); its rows reshape to (32, 32, 3).
    """
    arrays = _fetch_images(name) if folder is None else _read_images(Path(folder, f"{name}.npz"))
    X_train, y_train, X_test, y_test = arrays
    return _as_rows(X_train), y_train.astype(int), _as_rows(X_test), y_test.astype(int)


def load_california_housing(folder=None):
    """Return X and y: the districts of Pace and Barry (1997), with prices in $100,000."""
    if folder is None:
        return fetch_california_housing(return_X_y=True)
    table = pd.read_csv(Path(folder, "tabular", "california_housing.csv.gz"))
    return table.drop(columns="target").to_numpy(), table["target"].to_numpy()


def _read_images(path):
    with np.load(path) as file:
        return [file[key] for key in ("X_train", "y_train", "X_test", "y_test")]


def _fetch_images(name):
    openml_name, n_train = _ON_OPENML[name]
    X, y = fetch_openml(openml_name, version=1, return_X_y=True, as_frame=False)
    train, test = np.arange(n_train), np.arange(n_train, len(X))
    if name == "cifar10_subset":
        X = X.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        train, test = train[pd.Series(train).groupby(y[train]).cumcount() < 500], test[:1000]
    return X[train], y[train], X[test], y[test]


def _as_rows(images):
    return np.divide(images.reshape(len(images), -1), 255, dtype=np.float32)
