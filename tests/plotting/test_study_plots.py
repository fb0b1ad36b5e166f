"""Facets, the constant and the verdicts in a study's plots."""

from itertools import pairwise, product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skdropout import Study

SIZES = [10, 100, 1000]
GAINS = {0.0: [0, 0, 0], 0.2: [0.1, 0, -0.1], 0.5: [0.2, 0.1, 0]}


def make_study(widths=(8,), decays=(0,), rates=tuple(GAINS), constant=0.0):
    rng = np.random.default_rng(0)
    rows = [
        {
            "candidate": f"{rate}/{width}/{decay}",
            "param_net__dropout": rate,
            "param_net__width": width,
            "param_net__decay": decay,
            "train_size": size,
            "test_size": 100,
            "split": split,
            "train_score": 1.0,
            "test_score": 0.5 + 0.1 * k + GAINS[rate][k] + width / 1000 + rng.normal(0, 0.002),
            "test_f1": -GAINS[rate][k] + rng.normal(0, 0.002),
            "constant_score": constant,
        }
        for rate, width, decay, (k, size), split in product(
            rates, widths, decays, enumerate(SIZES), range(5)
        )
    ]
    return Study(pd.DataFrame(rows), n_rows=2000, score_name="accuracy")


def marked(ax, marker):
    return [size for line in ax.lines if line.get_marker() == marker for size in line.get_xdata()]


def test_a_grid_gets_facets_on_one_scale_with_colour_following_dropout():
    study = make_study(widths=(8, 64), decays=(0, 1))
    display = study.plot(["test_score", "test_f1"])
    axes = display.axes_.reshape(2, 4)
    means = study.summary()["test_score", "mean"]

    for ax, (width, decay) in zip(axes[0], product((8, 64), (0, 1)), strict=True):
        assert ax.get_title() == f"width={width}\ndecay={decay}"
        expected = [means[f"{rate}/{width}/{decay}"] for rate in GAINS]
        assert_allclose([line.get_ydata() for line in ax.lines[:3]], expected)
    assert len({ax.get_ylim() for ax in axes[0]}) == 1
    assert len({ax.lines[1].get_color() for ax in axes.flat}) == 1
    legend = [text.get_text() for text in display.figure_.legends[0].get_texts()]
    assert legend == [f"dropout={rate}" for rate in GAINS]


@pytest.mark.parametrize("name", ["width", "net__width"])
def test_the_colour_can_follow_another_parameter(name):
    axes = make_study(widths=(8, 64)).plot("test_f1", color_by=name).axes_

    assert [ax.get_title() for ax in axes] == [f"dropout={rate}" for rate in GAINS]


def test_one_given_panel_takes_a_whole_grid_in_distinct_colours():
    study = make_study(widths=(8, 64), decays=(0, 1))
    (ax,) = study.plot("test_f1", ax=plt.subplots()[1]).axes_

    assert len({line.get_color() for line in ax.lines}) == 12


def test_the_labels_of_many_sizes_do_not_collide():
    sizes = [10, 30, 100, 300, 1000, 3000, 10_000, 30_000]
    results = pd.DataFrame({"candidate": "a", "train_size": sizes, "sharpness": 1.0})
    display = Study(results, n_rows=50_000).plot("sharpness")
    display.figure_.canvas.draw()
    boxes = [label.get_window_extent() for label in display.axes_[0].get_xticklabels()]

    assert len(boxes) >= 4
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_a_comparison_draws_each_interval_and_verdict():
    study = make_study()
    first, second = study.plot_comparison().axes_
    helping = study.compare().query("verdict == 'helps'").iloc[0]

    assert [marked(first, marker) for marker in "^ov"] == [[10], [100], [1000]]
    assert [marked(second, marker) for marker in "^ov"] == [[10, 100], [1000], []]
    assert_allclose(
        first.collections[0].get_segments(), [[[10, helping.ci_low], [10, helping.ci_high]]]
    )
    assert first.get_ylabel() == "Gain in test accuracy"


def test_a_comparison_takes_another_score_and_a_lone_candidate():
    other = make_study().plot_comparison(metric="f1").axes_[0]
    (alone,) = make_study(rates=[0.0]).plot_comparison().axes_

    assert (marked(other, "v"), other.get_ylabel()) == ([10], "Gain in test f1")
    assert marked(alone, "^") == [100, 1000]


def test_both_plots_show_the_constant_and_say_what_is_worse():
    study = make_study(constant=0.65)
    baseline = study.summary().loc["0.0/8/0", ("test_score", "mean")]
    (scores,), gains = study.plot("test_score").axes_, study.plot_comparison().axes_[0]

    assert_allclose(scores.lines[-1].get_ydata(), 0.65)
    assert_allclose(gains.lines[-1].get_ydata()[1:-1], 0.65 - baseline)
    for ax in (scores, gains):
        assert ax.texts[0].get_text() == "shaded: worse than the best constant"


def test_a_constant_far_below_is_named_and_does_not_flatten_the_curves():
    (ax,) = make_study(constant=0.1).plot("test_score").axes_

    assert ax.get_ylim()[0] > 0.4
    assert "best constant: 0.1" in ax.texts[0].get_text()
