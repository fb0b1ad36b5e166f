"""The paper's error rates (tables 2 to 4), with and without the test labels leaking in.

python -m examples.nsdropout.headline --quick
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from examples.nsdropout.protocol import COLORS, compare_methods, make_network, print_errors
from examples.real_data import by_scale, load_images, make_parser, parse_arguments

args = parse_arguments(make_parser(__doc__))


def zca_whitened(X_train, y_train, X_test, y_test):
    pca = PCA(svd_solver="full").fit(X_train)
    # The added 0.1 keeps the faintest directions, which are noise, from being blown up.
    whiten = pca.components_ / np.sqrt(pca.explained_variance_ + 0.1)[:, None]
    return pca.transform(X_train) @ whiten, y_train, pca.transform(X_test) @ whiten, y_test


small, large = make_network(args), make_network(args, width=256, n_updates=120)
# The file, the network, and the rates at the paper's "input layer" and at the layer after it.
problems = {
    "MNIST": ("mnist", small, (0.5, 0.0)),
    "Fashion-MNIST": ("fashion_mnist", small, (0.2, 0.0)),
    "CIFAR-10": ("cifar10_subset", large, (0.5, 0.2)),
    "CIFAR-10, ZCA": ("cifar10_subset", large, (0.5, 0.2)),
}
tables = []
for problem, (name, network, rates) in problems.items():
    images = load_images(name, args.data)
    if "ZCA" in problem:
        images = zca_whitened(*images)
    size = min(len(images[0]), by_scale(args, full=10_000, quick=1000, toy=50))
    n_seeds = by_scale(args, full=3, quick=2, toy=2)
    # Section 7.3 gives the "input layer" 128 units, but it could also mean the pixels.
    for site, by_site in {"first layer": (0, *rates, 0), "pixels": (*rates, 0, 0)}.items():
        print(f"{problem}, masks from the {site} on")
        errors = compare_methods(network, by_site, images, [size], n_seeds, args)
        tables.append(errors.assign(problem=problem, site=site))

errors = pd.concat(tables)
errors.to_csv(args.out / "nsdropout_headline.csv", index=False)
for site, fits in errors.groupby("site"):
    print(f"Masks from the {site} on")
    print_errors(fits, "problem")

figure, axes = plt.subplots(2, 4, figsize=(11, 4.6), sharex=True, sharey=True, layout="constrained")
panels = errors.groupby(["problem", "site"], sort=False)
for ax, ((problem, site), fits) in zip(axes.T.flat, panels, strict=True):
    bars = fits.groupby("method", sort=False)["test_error"].agg(["mean", "std"])
    ax.barh(
        bars.index,
        bars["mean"],
        xerr=bars["std"],
        color=[COLORS[method] for method in bars.index],
        hatch=["//" if "LEAKED" in method else "" for method in bars.index],
    )
    ax.set_title(f"{problem}: {site}", fontsize="medium")
axes[0, 0].invert_yaxis()
figure.supxlabel("Test error (%)", fontsize="medium")
figure.savefig(args.out / "nsdropout_headline.png", dpi=80)
