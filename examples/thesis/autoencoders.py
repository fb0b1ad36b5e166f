"""Figures 7.1 and 7.2: what autoencoders trained on two classes make of the other eight.

python -m examples.thesis.autoencoders
"""

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_argmin_min
from tqdm.auto import tqdm

from examples.real_data import by_scale, load_images, make_parser, parse_arguments
from examples.thesis.protocol import save, show
from skdropout import DropoutAutoencoder
from skdropout.plotting import ReconstructionDisplay

TRAINED_ON = {"mnist": [0, 1], "fashion_mnist": [2, 4]}  # The latter are pullovers and coats.
RATES = {
    "No dropout": 0,
    "In the encoder": (0, 0.5, 0.5, 0, 0, 0),
    "In the decoder": (0, 0, 0, 0, 0.5, 0.5),
}

args = parse_arguments(make_parser(__doc__))
for name, classes in TRAINED_ON.items():
    X_train, y_train, X_test, y_test = load_images(name, args.data)
    X_train, is_known = X_train[np.isin(y_train, classes)], np.isin(y_test, classes)
    known, unknown = X_test[is_known], X_test[~is_known][:1000]
    first_of_each = X_test[np.unique(y_test, return_index=True)[1]]
    first_of_each = first_of_each[: by_scale(args, full=10, quick=10, toy=2)]

    readings, pictures = [], {}
    for label, dropout in tqdm(RATES.items(), name):
        for seed in range(by_scale(args, full=3, quick=1, toy=1)):
            model = DropoutAutoencoder(
                hidden_layer_sizes=(256, 64, 16),
                scale_features=False,
                dropout=dropout,
                weight_decay=0,
                solver="adam",
                learning_rate_init=0.002,
                learning_rate="cosine",
                batch_size=64,
                max_steps=by_scale(args, full=1000, quick=300, toy=2),
                random_state=seed,
            ).fit(X_train)
            pictures.setdefault(label, model.predict(first_of_each))
            # Small if the model turns an unknown class into something that it was trained on.
            _, distances = pairwise_distances_argmin_min(model.predict(unknown), X_train)
            to_training = np.mean(distances**2) / X_train.shape[1]
            readings.append([label, -model.score(known), -model.score(unknown), to_training])

    columns = ["model", "known classes", "other classes", "to the nearest training image"]
    table = pd.DataFrame(readings, columns=columns).groupby("model", sort=False)
    show(f"Mean squared error on {name}", table.agg(["mean", "std"]))
    figure = ReconstructionDisplay(first_of_each, pictures).plot().figure_
    save(args, figure, f"autoencoder-{name.replace('_', '-')}")
