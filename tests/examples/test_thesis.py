import re
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

FOLDER = Path(__file__).parents[2] / "examples" / "thesis"
PICTURES = {
    "autoencoders": ["autoencoder-fashion-mnist", "autoencoder-mnist"],
    "coadaptation": ["coadaptation"],
    "complexity": ["complexity"],
    "landscapes": ["landscape-cuts", "landscape-plane"],
    "mnist": ["mnist"],
    "noise_features": ["noise-features"],
    "penalty": ["penalty"],
    "surfaces": ["surfaces"],
    "weight_decay": ["weight-decay"],
    "width": ["width"],
}


def test_every_script_is_tested():
    assert {path.stem for path in FOLDER.glob("*.py")} == {*PICTURES, "appendix", "protocol"}


@pytest.mark.parametrize("script", PICTURES)
def test_script_draws_its_figures(run_paper_script, script):
    paths = sorted(run_paper_script(f"examples.thesis.{script}").glob("*.png"))

    assert [path.stem for path in paths] == [f"thesis-{name}" for name in PICTURES[script]]
    assert all(plt.imread(path).std() > 0 for path in paths)


def test_appendix_joins_widths_run_apart_and_compares_10d_rows(run_paper_script, tmp_path, capsys):
    published = tmp_path / "published.csv"
    published.write_text(
        "dataset,train_size,dropout,width,test_accuracy,test_accuracy_sd,gap,gap_sd\n"
        "noise_10d,10,all,3,1,0.011,-1,0.022\n"
        "gaussian_2d,10,all,3,9,0,9,0\n"
        "gaussian_10d,50,none,4,1,0,-1,0\n"
    )
    options = ["examples.thesis.appendix", "--published", published]
    run_paper_script(*options, "--widths", 4, "--published-only")
    out = run_paper_script(*options, "--widths", 3)

    narrow, wide = (pd.read_csv(out / f"thesis-appendix-width-{width}.csv") for width in (3, 4))
    assert (len(narrow), len(wide)) == (3 * 3 * 2, 1)
    cell = narrow.query("dataset == 'noise_10d' and dropout == 'all' and train_size == 10")
    ours = pd.concat([cell, wide])
    expected = (
        f"| All | 2 | {1 - ours['test_accuracy'].mean():.4f} | {ours['gap'].mean() + 1:.4f} |"
    )
    page = (out / "thesis-appendix.md").read_text(encoding="utf-8")
    assert expected in capsys.readouterr().out
    assert expected in page
    assert re.search(r"\| all \| 10 \| [^|]+ \| 1.000 ± 0.011 \| [^|]+ \| -1.000 ± 0.022 \|", page)


def test_appendix_needs_no_published_figures(run_paper_script):
    out = run_paper_script("examples.thesis.appendix", "--widths", 2, "--networks", 1)

    page = (out / "thesis-appendix.md").read_text(encoding="utf-8")
    assert page.count("| hidden | 50 |") == 3
    assert "absolute error" not in page
