"""The scripts that reproduce Shunk (2022), each run once at toy size."""

import pandas as pd

N_METHODS, N_SEEDS = 6, 2
LEAKED = "Per class, LEAKED label (as published)"


def read_errors(out, name, varied):
    """Read a script's table, checking that it has one error per setting, method and seed."""
    errors = pd.read_csv(out / f"nsdropout_{name}.csv")
    n_settings = len(errors[varied].drop_duplicates())
    assert len(errors) == n_settings * N_METHODS * N_SEEDS
    assert not errors.duplicated([*varied, "method", "seed"]).any()
    assert errors["test_error"].between(0, 100).all()
    assert (out / f"nsdropout_{name}.png").stat().st_size > 0
    return errors


def test_headline_covers_each_problem_under_both_readings(run_paper_script, capsys):
    out = run_paper_script("examples.nsdropout.headline")

    errors = read_errors(out, "headline", ["problem", "site"])
    assert errors.groupby("problem")["site"].nunique().tolist() == [2, 2, 2, 2]
    assert LEAKED in capsys.readouterr().out


def test_rate_sweep_has_one_baseline_for_all_rates(run_paper_script):
    errors = read_errors(run_paper_script("examples.nsdropout.rate"), "rate", ["rate"])

    assert errors["rate"].nunique() == 2
    baseline = errors[errors["method"] == "No dropout"]
    assert baseline.groupby("seed")["test_error"].nunique().tolist() == [1, 1]


def test_size_sweep_resumes_without_fitting(run_paper_script, monkeypatch):
    out = run_paper_script("examples.nsdropout.training_size")
    first = read_errors(out, "training_size", ["train_size"])

    monkeypatch.setattr("skdropout.DropoutClassifier.fit", None)
    run_paper_script("examples.nsdropout.training_size")

    pd.testing.assert_frame_equal(read_errors(out, "training_size", ["train_size"]), first)


def test_full_batch_labels_its_leaked_errors(run_paper_script):
    out = run_paper_script("examples.nsdropout.full_batch")

    errors = pd.read_csv(out / "nsdropout_full_batch.csv", index_col="seed")
    assert errors.count().to_dict() == {
        LEAKED: N_SEEDS,
        "Per class, LEAKED label, shuffled images": N_SEEDS,
        "Per class, label-free": N_SEEDS,
    }
    assert {path.stem for path in out.glob("*.png")} == {
        "nsdropout_confusion",
        "nsdropout_mask_changes",
    }
