"""Figure 1.1: on MNIST, does dropout help only between too few and too many training rows?

python -m examples.thesis.mnist
"""

import numpy as np

from examples.real_data import by_scale, load_images, make_parser, parse_arguments
from examples.thesis.protocol import save, show
from skdropout import DropoutClassifier, learning_curve_study

args = parse_arguments(make_parser(__doc__))
X_train, y_train, X_test, y_test = load_images("mnist", args.data)
X, y = np.vstack([X_train, X_test]), np.concatenate([y_train, y_test])
official_split = np.split(np.arange(len(y)), [len(y_train)])

model = DropoutClassifier(
    hidden_layer_sizes=(256, 256),
    scale_features=False,
    weight_decay=0,
    solver="sgd",
    momentum=0.9,
    learning_rate_init=0.05,
    learning_rate="cosine",
    batch_size=64,
    max_steps=by_scale(args, full=5000, quick=1000, toy=2),
)
study = learning_curve_study(
    model,
    X,
    y,
    param_grid={"dropout": [0, (0.2, 0.5, 0.5)]},
    train_sizes=by_scale(
        args, full=[100, 1000, 10_000, 50_000], quick=[100, 1000, 10_000], toy=[20, 100]
    ),
    scoring="accuracy",
    measures=(),
    cv=[official_split] * by_scale(args, full=3, quick=2, toy=2),  # Each draws its own subsets.
    n_jobs=-1,
    memory=args.out,
)
print(study)
show("Over the splits", study.summary()[["test_score", "generalization_gap"]])
save(args, study.plot().figure_, "mnist")
