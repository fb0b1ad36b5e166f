"""Mask changes per epoch (section 7.3) and the confusion matrix (figure 3), on MNIST.

As in the paper, each epoch is one update on all the training rows, under newly chosen masks.

    python -m examples.nsdropout.full_batch --quick
"""

import matplotlib.pyplot as plt
import pandas as pd
from joblib import Memory
from sklearn.base import clone
from sklearn.metrics import ConfusionMatrixDisplay

from examples.nsdropout.protocol import PER_CLASS, leak_expected, make_network, mean_and_spread
from examples.real_data import by_scale, load_images, make_parser, parse_arguments
from skdropout.inspection import audit_label_leak
from skdropout.plotting import MaskChangesDisplay

args = parse_arguments(make_parser(__doc__))
X_train, y_train, X_test, y_test = load_images("mnist", args.data)
size = by_scale(args, full=10_000, quick=1000, toy=50)
network = make_network(args).set_params(
    nsdropout_p=(0, 0.5, 0, 0),
    nsdropout_mode="per_class",
    batch_size=size,
    max_steps=100,
    verbose=True,
)


@Memory(args.out / "fits", verbose=0).cache
def fit(network, X, y, seed):
    with leak_expected():
        return clone(network).set_params(random_state=seed).fit(X, y)


seeds = range(by_scale(args, full=3, quick=2, toy=2))
models = [fit(network, X_train[:size], y_train[:size], seed) for seed in seeds]
audits = [audit_label_leak(model, X_test, y_test) for model in models]

errors = 100 * (1 - pd.DataFrame([audit.accuracy for audit in audits]).rename(columns=PER_CLASS))
errors.to_csv(args.out / "nsdropout_full_batch.csv", index_label="seed")
print("\nTest error in %, mean ± standard deviation over the seeds")
print(errors.apply(mean_and_spread).to_string())

# The history counts the changes in all the classes' masks, and the paper those in one mask.
n_masks = len(models[0].classes_)
histories = {
    f"Seed {seed}": model.history_[1:].eval(f"mask_changes = mask_changes / {n_masks}")
    for seed, model in zip(seeds, models, strict=True)
}
changes = pd.concat(histories).groupby("epoch")["mask_changes"].agg(mean_and_spread)
print("\nEntries changed per mask")
print(changes[changes.index.isin([2, 3, 5, 10, 20, 50, 100])].to_string())
display = MaskChangesDisplay(histories).plot()
display.ax_.set_ylabel("Entries changed per mask")
display.figure_.savefig(args.out / "nsdropout_mask_changes.png", dpi=80)

figure, axes = plt.subplots(1, 3, figsize=(12, 4.3), layout="constrained")
for ax, (protocol, title) in zip(axes, PER_CLASS.items(), strict=True):
    predicted = audits[0].predictions[protocol]
    ConfusionMatrixDisplay.from_predictions(
        y_test, predicted, ax=ax, cmap="Blues", colorbar=False, text_kw={"fontsize": 8}
    )
    ax.set_title(title)
figure.savefig(args.out / "nsdropout_confusion.png", dpi=80)
