"""Does dropout help on handwritten digits with no other regularizer, and beside a tuned decay?

python examples/quickstart.py
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

from skdropout import DropoutClassifier, learning_curve_study

X, y = load_digits(return_X_y=True)

study = learning_curve_study(
    DropoutClassifier(hidden_layer_sizes=(64, 64)),
    X / 16,
    y,
    param_grid={"dropout": [0.0, 0.3], "weight_decay": [0, "auto"]},
    train_sizes=[50, 150, 450, 1400],
    scoring="neg_log_loss",
    measures=(),
    random_state=0,
)
print(study)

# Each candidate with dropout is compared with the one that differs only in having none.
without_dropout = {"dropout": 0.0}
print("\nWhat dropout adds:")
print(study.compare(without_dropout).drop(columns="baseline").round(3).to_string(index=False))
print("\nWith four times as many rows:")
print(study.forecast(5600).round(3).to_string(index=False))

figure, (top, bottom) = plt.subplots(2, 2, figsize=(9, 7), layout="constrained")
study.plot_comparison(without_dropout, ax=top)
study.plot(["test_score", "generalization_gap"], ax=bottom)
figure.savefig("quickstart.png", dpi=100)
print("\nSaved quickstart.png")
