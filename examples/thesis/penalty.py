"""Figure 4.1: does a penalty replace dropout in linear regression on California housing?

python -m examples.thesis.penalty

Equation 4.1 pairs p = 0.25 and 0.5 with lambda = 1/3 and 1; the thesis's text has 0.2 and 0.5.
"""

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from examples.real_data import by_scale, load_california_housing, make_parser, parse_arguments
from examples.thesis.protocol import save, show
from skdropout import DropoutRegressor, learning_curve_study
from skdropout.plotting import StudyDisplay

args = parse_arguments(make_parser(__doc__))
X, y = load_california_housing(args.data)


def linear_model(dropout=0, penalty_lambda=0):
    regressor = DropoutRegressor(
        hidden_layer_sizes=(),
        scale_features=False,
        dropout=dropout,
        penalty_lambda=penalty_lambda,
        weight_decay=0,
        solver="adam",
        learning_rate_init=0.01,
        learning_rate="cosine",
        batch_size=64,
        max_steps=by_scale(args, full=6000, quick=2000, toy=2),
    )
    return make_pipeline(StandardScaler(), regressor)


def split(number):
    """Training rows, and a random fifth for testing."""
    rows = np.random.default_rng([0, number, 0]).permutation(len(X))
    return [np.sort(part) for part in np.split(rows, [len(X) - round(len(X) / 5)])]


study = learning_curve_study(
    {
        "p = 0.25": linear_model(dropout=0.25),
        "λ = 1/3": linear_model(penalty_lambda=1 / 3),
        "p = 0.5": linear_model(dropout=0.5),
        "λ = 1": linear_model(penalty_lambda=1),
        "λ = 0.2": linear_model(penalty_lambda=0.2),
        "λ = 0.5": linear_model(penalty_lambda=0.5),
    },
    X,
    y,
    train_sizes=by_scale(
        args, full=[50, 200, 1000, 4000, 16_000], quick=[50, 1000, 16_000], toy=[20, 100]
    ),
    scoring="neg_mean_squared_error",
    measures=["weight_norm"],
    cv=[split(k) for k in range(by_scale(args, full=10, quick=3, toy=2))],
    n_jobs=-1,
    memory=args.out,
)

# A few districts have features a hundred standard deviations out, and would rule a mean.
results = study.results_.assign(test_error=-study.results_["test_score"])
cells = results.groupby(["candidate", "train_size"], sort=False)[["test_error", "weight_norm"]]
show("Quartiles over the splits", cells.quantile([0.25, 0.5, 0.75]).unstack())

display = StudyDisplay(cells.median().reset_index(), ["test_error", "weight_norm"]).plot()
display.axes_[0].set_ylabel("Test mean squared error")
save(args, display.figure_, "penalty")
