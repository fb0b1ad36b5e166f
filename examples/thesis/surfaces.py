"""Figure 6.3: decision surfaces on gaussian_2d, with and without dropout.

python -m examples.thesis.surfaces
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.inspection import DecisionBoundaryDisplay

from examples.real_data import by_scale, make_parser, parse_arguments
from examples.thesis.protocol import network, save, show
from skdropout.datasets import make_problem

args = parse_arguments(make_parser(__doc__))
sizes = [10, 100, 10_000]
x, y = np.meshgrid(*[np.linspace(-3, 3, 100)] * 2)
plane = np.column_stack([x.ravel(), y.ravel()])

figure, axes = plt.subplots(2, 3, figsize=(9, 5.6), sharex=True, sharey=True, layout="constrained")
readings = []
for row, (label, dropout) in zip(
    axes, {"no dropout": "none", "dropout": "all"}.items(), strict=True
):
    for ax, size in zip(row, sizes, strict=True):
        for seed in reversed(range(by_scale(args, full=10, quick=3, toy=1))):
            X, labels = make_problem("gaussian_2d", size, random_state=seed)
            model = network(args, 100, dropout).set_params(random_state=seed).fit(X, labels)
            p = model.predict_proba(plane)[:, 1].reshape(x.shape)
            off_bayes = np.mean((p - 0.5) * (x + y) < -1e-9)
            readings.append([size, label, off_bayes, np.maximum(p, 1 - p).mean()])

        # The picture is of the last network, whose seed is 0.
        style = {"cmap": "PuOr", "levels": np.linspace(0, 1, 11), "alpha": 0.7}
        display = DecisionBoundaryDisplay.from_estimator(model, plane, eps=0, ax=ax, **style)
        ax.scatter(*X[:300].T, c=labels[:300], cmap="PuOr", s=14, edgecolors="white", lw=0.5)
        ax.plot([-3, 3], [3, -3], color="black", linestyle="--")  # The Bayes boundary.
        ax.set(xlim=(-3, 3), ylim=(-3, 3), title=f"{size:,} rows, {label}")
figure.colorbar(display.surface_, ax=axes, label="Probability of class 1")

table = pd.DataFrame(readings, columns=["rows", "model", "share off Bayes", "confidence"])
show("Over the plane", table.groupby(["rows", "model"]).agg(["mean", "std"]))
save(args, figure, "surfaces")
