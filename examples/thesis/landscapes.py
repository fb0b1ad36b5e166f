"""Figures 5.4 to 5.6: what dropout does to a loss landscape.

python -m examples.thesis.landscapes
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from examples.real_data import by_scale, load_images, make_parser, parse_arguments
from examples.thesis.protocol import save, show
from skdropout import DropoutClassifier
from skdropout.inspection import expected_under_dropout, loss_profile
from skdropout.plotting import LossProfileDisplay, LossSurfaceDisplay

RATES = {f"p = {p}": p for p in (0, 0.25, 0.5, 0.75)}

args = parse_arguments(make_parser(__doc__))


def four_wells(x, y):
    """The thesis does not give its function, only that it has four minima."""
    wells = [(1.2, 0.8), (-1.0, 1.4), (-1.4, -0.6), (0.6, -1.2)]
    return 1 - sum(np.exp(-((x - a) ** 2 + (y - b) ** 2) / 0.5) for a, b in wells)


# Figure 5.4.
grid = np.linspace(-2, 2, by_scale(args, full=201, quick=101, toy=11))
surfaces = {
    label: expected_under_dropout(four_wells, *np.meshgrid(grid, grid), dropout=p)
    for label, p in RATES.items()
}
show("Lowest loss", pd.Series({label: surface.min() for label, surface in surfaces.items()}))
figure, axes = plt.subplots(1, 4, figsize=(12, 2.9), layout="constrained")
LossSurfaceDisplay(grid, grid, surfaces).plot(axes)
save(args, figure, "landscape-plane")

# Figure 5.5: its cuts through the origin.
figure, axes = plt.subplots(1, 3, figsize=(12, 3.2), layout="constrained")
for ax, name, cut in [(axes[0], "First", (grid, 0)), (axes[1], "Second", (0, grid))]:
    cuts = {f"p = {p}": expected_under_dropout(four_wells, *cut, dropout=p) for p in (0, 0.5)}
    LossProfileDisplay(grid, cuts, xlabel=f"{name} weight, with the other at 0").plot(ax)

# Figure 5.6: one weight of a network that was trained without dropout, on whole batches.
X, y, _, _ = load_images("fashion_mnist", args.data)
X, y = X[:500], y[:500]
model = DropoutClassifier(
    hidden_layer_sizes=(64, 32, 32),
    scale_features=False,
    dropout=0,
    weight_decay=0,
    solver="adam",
    learning_rate_init=0.003,
    learning_rate="cosine",
    batch_size=len(X),
    max_steps=by_scale(args, full=500, quick=200, toy=2),
    random_state=0,
).fit(X, y)

# A weight that matters: the largest that leaves the first layer's most active unit.
unit = np.maximum(X @ model.coefs_[0] + model.intercepts_[0], 0).mean(axis=0).argmax()
weight = (1, unit, np.abs(model.coefs_[1][unit]).argmax())
values = np.linspace(-1.5, 1.5, by_scale(args, full=61, quick=21, toy=3))
profiles = {
    label: loss_profile(model, X, y, weight=weight, values=values, dropout=(0, 0, p, 0))
    for label, p in RATES.items()
}
losses = pd.DataFrame({label: profile.loss for label, profile in profiles.items()}, index=values)
spreads = {label: profile.spread for label, profile in profiles.items()}
show("Training loss along the weight", losses.agg(["min", "idxmin", "max"]))
show("Its spread at the minimum", pd.Series({k: spreads[k][losses[k].argmin()] for k in losses}))
LossProfileDisplay(values, dict(losses), spreads, xlabel="A weight of the network").plot(axes[2])
axes[2].get_legend().set_loc((0.03, 0.46))
save(args, figure, "landscape-cuts")
