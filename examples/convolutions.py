"""Do weight norm, sharpness and sensitivity rise and then fall with size for convolutions too?

    python -m examples.convolutions

Zhao (2021) finds that they do for dense networks, and leaves convolutions open. This trains a
small convolutional net on MNIST as examples/thesis/protocol.py trains those: by SGD on batches of
10, for the same number of updates at every size.
"""

import matplotlib.pyplot as plt
import numpy as np
import torch
from skorch import NeuralNetClassifier
from torch import nn

from examples.real_data import by_scale, load_images, make_parser, parse_arguments
from skdropout import learning_curve_study

MEASURES = ["weight_norm", "sharpness", "sensitivity"]


class SmallCNN(nn.Sequential):
    def __init__(self, dropout=0.0):
        super().__init__(
            nn.Unflatten(1, (1, 28, 28)),
            nn.Conv2d(1, 8, 5, stride=2),
            nn.ReLU(),
            nn.Conv2d(8, 16, 5, stride=2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Dropout(dropout),
            nn.Linear(256, 64),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(64, 10),
        )


def fixed_number_of_batches(dataset, batch_size, n_updates):
    """Batches from as many shuffles of the rows as it takes, for one long epoch."""
    X, y = torch.as_tensor(dataset.X), torch.as_tensor(dataset.y)
    order = torch.utils.data.RandomSampler(dataset, num_samples=n_updates * batch_size)
    return ((X[rows], y[rows]) for rows in torch.tensor(list(order)).split(batch_size))


def make_net(n_updates=6000):
    return NeuralNetClassifier(
        SmallCNN,
        criterion=nn.CrossEntropyLoss,
        lr=0.005,
        optimizer__momentum=0.9,
        max_epochs=1,
        batch_size=10,
        iterator_train=fixed_number_of_batches,
        iterator_train__n_updates=n_updates,
        iterator_valid__batch_size=500,
        train_split=None,
        callbacks="disable",
    )


def main():
    args = parse_arguments(make_parser(__doc__))
    X_train, y_train, X_test, y_test = load_images("mnist", args.data)
    X, y = np.vstack([X_train, X_test]), np.concatenate([y_train, y_test])
    train, test = np.arange(len(y_train)), np.arange(len(y_train), len(y))[:2000]
    sizes = [10, 30, 100, 300, 1000, 3000, 10_000, 30_000]

    study = learning_curve_study(
        make_net(by_scale(args, full=6000, quick=6000, toy=2)),
        X,
        y,
        param_grid={"module__dropout": [0.0, 0.5]},
        train_sizes=by_scale(args, full=sizes, quick=sizes[::2], toy=sizes[:2]),
        cv=[(train, test)] * by_scale(args, full=4, quick=2, toy=2),
        measures=MEASURES,
        memory=args.out,
        random_state=0,
    )
    print(study.summary()[["train_score", "test_score", *MEASURES]].round(3).to_string())
    figure, axes = plt.subplots(2, 2, figsize=(11, 6), layout="constrained")
    study.plot(["test_score", *MEASURES], ax=axes.ravel())
    figure.savefig(args.out / "convolutions.png", dpi=80)


if __name__ == "__main__":
    main()
