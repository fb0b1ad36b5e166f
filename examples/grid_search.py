"""The measures as ordinary scorers, in scikit-learn's own GridSearchCV and learning_curve.

python examples/grid_search.py
"""

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, StratifiedKFold, learning_curve, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skdropout import DropoutClassifier, get_scorer

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

network = DropoutClassifier(
    hidden_layer_sizes=(64, 64), max_steps=1000, weight_decay=0, random_state=0
)
model = make_pipeline(MinMaxScaler(), network)
folds = StratifiedKFold(5, shuffle=True, random_state=0)

# Searches maximize, so each measure's scorer is negated. The tables below turn the sign back.
measures = ["generalization_gap", "sharpness", "sensitivity", "coadaptation"]
scoring = {"accuracy": "accuracy"} | {name: get_scorer(f"neg_{name}") for name in measures}
signs = {"accuracy": 1} | dict.fromkeys(measures, -1)


def flattest_within_one_standard_error(results):
    """A constant model is the flattest of all, so sharpness only chooses among accurate ones."""
    accuracy = results["mean_test_accuracy"]
    best = np.nanargmax(accuracy)
    standard_error = results["std_test_accuracy"][best] / np.sqrt(folds.get_n_splits() - 1)
    contenders = np.flatnonzero(accuracy >= accuracy[best] - standard_error)
    return int(contenders[results["mean_test_sharpness"][contenders].argmax()])


rates = [0.0, 0.1, 0.2, 0.35, 0.5]
search = GridSearchCV(
    model,
    {"dropoutclassifier__dropout": rates},
    scoring=scoring,
    refit=flattest_within_one_standard_error,
    cv=folds,
).fit(X_train, y_train)

by_rate = {name: sign * search.cv_results_[f"mean_test_{name}"] for name, sign in signs.items()}
print(pd.DataFrame(by_rate, index=pd.Index(rates, name="dropout")).round(3).to_string())
print(f"\nFlattest within one standard error: dropout={rates[search.best_index_]}")
print(f"Its accuracy on the test rows: {search.best_estimator_.score(X_test, y_test):.3f}\n")

# learning_curve takes one scorer, so it fits everything again for each. A study fits once.
sizes = [100, 300, 1000]
by_size = {}
for name, scorer in scoring.items():
    _, _, test_scores = learning_curve(
        search.best_estimator_,
        X_train,
        y_train,
        train_sizes=sizes,
        scoring=scorer,
        cv=folds,
        shuffle=True,
        random_state=0,
    )
    by_size[name] = signs[name] * test_scores.mean(axis=1)
print(pd.DataFrame(by_size, index=pd.Index(sizes, name="train_size")).round(3).to_string())
