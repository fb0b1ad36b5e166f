import pytest

from skdropout.datasets import make_problem
from skdropout.study import _schedule, learning_curve_study


@pytest.fixture
def data():
    return make_problem("gaussian_2d", 100, random_state=0)


@pytest.fixture
def small_study():
    """Return `learning_curve_study` with small, quiet and seeded defaults."""

    def run(*args, **options):
        defaults = {"train_sizes": [20, 60], "cv": 3, "random_state": 0, "verbose": False}
        return learning_curve_study(*args, **defaults | options)

    return run


@pytest.fixture
def fits(monkeypatch):
    """Record each fit of a study that runs in this process."""
    trials = []
    run_trial = _schedule.run_trial

    def record(X, y, trial):
        trials.append(trial)
        return run_trial(X, y, trial)

    monkeypatch.setattr(_schedule, "run_trial", record)
    return trials
