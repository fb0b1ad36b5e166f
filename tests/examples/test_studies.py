"""The scripts behind the published studies, at toy size."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest

from skdropout import Study

pytestmark = pytest.mark.usefixtures("importable_examples")


def test_the_study_of_tables_reports_the_effects_that_were_planted(toy_data):
    script = import_module("examples.studies.dropout_on_tables")
    study = script.study_table("california_housing", toy_data, sizes=[20], n_splits=1)
    results = pd.concat([study.results_.assign(split=split) for split in range(2)])
    error = (1 - results["param_network__dropout"] / 5) ** 2
    results = results.assign(test_score=-error, test_judged=error, train_sharpness=-error)
    studies = dict.fromkeys("ab", Study(results.reset_index(drop=True), n_rows=400))
    measures = script.worth_of_measures(studies).set_index(["Reading", "On rows"])

    assert list(script.effect_of_dropout(studies)["Dropout 0.5"]) == ["-10.0 ± 0.0 (2/0)"] * 2
    assert measures.loc[("`sharpness`", "training"), "τ with error"] == pytest.approx(-1)
    assert np.isfinite(measures["τ with gap"]).all()


def test_the_backtest_counts_hits_and_averages_relative_errors():
    rows = pd.DataFrame({"score": [0.8, 0.7], "real": [0.85, 0.9], "loss": 0.5, "last": 0.5})
    rows = rows.assign(candidate="network", start="a", ci_low=0.7, ci_high=[0.9, 0.8])
    (summary,) = import_module("examples.studies.forecasts").summarize(rows).to_numpy().tolist()

    assert summary == pytest.approx(["a", "network", "1 of 2", 15, 25, 75])
