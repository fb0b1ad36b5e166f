import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal

from skdropout.plotting import (
    CoadaptationDisplay,
    ComparisonDisplay,
    HistoryDisplay,
    LossProfileDisplay,
    LossSurfaceDisplay,
    MaskChangesDisplay,
    ReconstructionDisplay,
    StudyDisplay,
)
from skdropout.study import Study

HISTORY = pd.DataFrame(
    {
        "epoch": [1, 2, 3],
        "train_loss": [3, 2, 1],
        "valid_loss": [4, 3, 5],
        "mask_changes": [9, 4, 0],
    }
)
IMAGES = np.random.default_rng(0).uniform(0, 16, size=(2, 12))


def results(label="dropout"):
    return pd.DataFrame(
        {
            "candidate": np.repeat(["plain", label], 4),
            "train_size": [10, 10, 1000, 1000] * 2,
            "train_score": 1.0,
            "test_score": [0.5, 0.7, 0.8, 0.8, 0.4, 0.6, 0.9, 1.0],
            "fit_time": 0.1,
            "sharpness": [np.nan] * 4 + [1, 2, 3, 4],
            "sensitivity": np.nan,
        }
    )


def comparison(label):
    ends = {"difference": 1, "ci_low": 0.5, "ci_high": 2, "verdict": "helps"}
    return pd.DataFrame([{"candidate": label, "baseline": label, "train_size": 10, **ends}])


def band_at(band, x):
    vertices = band.get_paths()[0].vertices
    heights = vertices[vertices[:, 0] == x, 1]
    return heights.min(), heights.max()


def legend_texts(owner):
    legend = owner.legends[0] if isinstance(owner, plt.Figure) else owner.get_legend()
    return [text.get_text() for text in legend.get_texts()]


def test_a_study_draws_means_and_deviations_on_a_log_axis():
    display = StudyDisplay(results()).plot()
    (ax,) = display.axes_

    assert ax.get_xscale() == "log"
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["10", "1,000"]
    assert_allclose([line.get_ydata() for line in ax.lines], [[0.6, 0.8], [0.5, 0.95]])
    deviation = np.std([0.5, 0.7], ddof=1)
    assert band_at(ax.collections[0], 10) == pytest.approx((0.6 - deviation, 0.6 + deviation))
    assert legend_texts(display.figure_) == ["plain", "dropout"]
    assert ax.lines[0].get_marker() != ax.lines[1].get_marker()


def test_a_study_plots_the_readings_that_apply_and_keeps_each_candidates_colour():
    axes = Study(results(), n_rows=2000, score_name="accuracy").plot().axes_

    assert [ax.get_ylabel() for ax in axes] == ["Test accuracy", "Sharpness\n(training rows)"]
    assert axes[0].lines[1].get_color() == axes[1].lines[1].get_color()


def test_the_users_axes_are_drawn_on():
    figure, axes = plt.subplots(1, 2)
    display = StudyDisplay(results(), ["train_score", "fit_time"]).plot(ax=axes)

    assert display.figure_ is figure
    assert [len(ax.lines) for ax in axes] == [2, 2]
    assert plt.get_fignums() == [figure.number]
    with pytest.raises(ValueError, match=r"2 axes, but this display has 1 .* ax=None"):
        HistoryDisplay(HISTORY).plot(ax=axes)


def test_a_history_shows_the_losses_that_it_has():
    ax = HistoryDisplay({"a": HISTORY, "b": HISTORY.drop(columns="valid_loss")}).plot().ax_

    assert legend_texts(ax) == ["a, training", "a, validation", "b, training"]
    assert_array_equal(ax.lines[1].get_xydata(), HISTORY[["epoch", "valid_loss"]])


def test_mask_changes_are_drawn_per_epoch():
    ax = MaskChangesDisplay(HISTORY).plot().ax_

    assert_array_equal(ax.lines[0].get_xydata(), HISTORY[["epoch", "mask_changes"]])
    assert ax.get_legend() is None


def test_a_loss_profile_has_its_band_and_its_fitted_weight():
    ax = LossProfileDisplay([-1, 0, 1], [4, 2, 3], [1, 0.5, 1], fitted_weight=0.2).plot().ax_

    assert_array_equal(ax.lines[0].get_xydata(), [[-1, 4], [0, 2], [1, 3]])
    assert band_at(ax.collections[0], 0) == (1.5, 2.5)
    assert list(ax.lines[1].get_xdata()) == [0.2, 0.2]


def test_loss_surfaces_put_the_minimum_in_place_and_share_a_scale():
    x, y = np.linspace(-2, 2, 41), np.linspace(-3, 3, 31)
    bowl = (x[None, :] - 1) ** 2 + (y[:, None] + 2) ** 2
    axes = LossSurfaceDisplay(x, y, {"low": bowl, "high": bowl + 5}).plot().axes_
    low, high = (ax.collections[0] for ax in axes)

    assert low.get_paths()[0].vertices.mean(axis=0) == pytest.approx([1, -2], abs=0.1)
    assert_array_equal(low.levels, high.levels)


def test_a_flat_surface_can_be_drawn():
    (ax,) = LossSurfaceDisplay([0, 1], [0, 1], np.ones((2, 2))).plot().axes_

    assert ax.collections[0].levels.min() <= 1 <= ax.collections[0].levels.max()


@pytest.mark.parametrize("n_test_rows", [1, 7, 50, 61, 333])
def test_evenly_spread_accuracy_drops_give_an_even_histogram(n_test_rows):
    drops = 0.9 - np.tile(np.arange(n_test_rows), 3) / n_test_rows
    ax = CoadaptationDisplay(drops).plot().ax_
    shares = ax.patches[0].get_data().values

    assert shares.sum() == pytest.approx(1)
    assert len(set(shares[:-1])) <= 1
    assert ax.lines[0].get_xdata() == pytest.approx(drops.mean())


@pytest.mark.parametrize("shape", [(3, 4), (2, 2, 3)])
def test_reconstructions_share_the_originals_scale_and_show_their_error(shape):
    axes = ReconstructionDisplay(IMAGES, IMAGES + 2, image_shape=shape).plot().axes_
    expected = np.clip((IMAGES[1] + 2 - IMAGES.min()) / np.ptp(IMAGES), 0, 1)

    assert axes.shape == (2, 2)
    assert_allclose(axes[1, 1].images[0].get_array(), expected.reshape(shape))
    assert axes[1, 1].get_xlabel() == "4"


@pytest.mark.parametrize(
    "make",
    [
        lambda text: StudyDisplay(results(text), score_name=text),
        lambda text: ComparisonDisplay(comparison(text), score_name=text),
        lambda text: HistoryDisplay({text: HISTORY}),
        lambda text: MaskChangesDisplay({text: HISTORY}),
        lambda text: LossProfileDisplay([0, 1], {text: [1, 2]}, xlabel=text),
        lambda text: LossSurfaceDisplay([0, 1], [0, 1], {text: np.eye(2)}, ylabel=text),
        lambda text: CoadaptationDisplay({text: [0.1, 0.2]}),
        lambda text: ReconstructionDisplay(IMAGES, {text: IMAGES}, image_shape=(3, 4)),
    ],
)
def test_labels_are_drawn_as_typed(make):
    label = r"_cost $\oops{$"  # Hidden from a legend, and invalid as mathematics.
    figure = make(label).plot().figure_
    figure.canvas.draw()

    assert any(label in text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize(
    ("display", "message"),
    [
        (StudyDisplay(results(), "sharp"), r"no column \['sharp'\].*'sharpness'"),
        (StudyDisplay(results(), []), "Name a reading"),
        (StudyDisplay(results(), color_by="rate"), "not among the settings"),
        (ComparisonDisplay(results()), "Pass the result of Study.compare"),
        (ComparisonDisplay(comparison("a")[:0]), "two candidates, or two sizes"),
        (HistoryDisplay({}), "history is empty"),
        (MaskChangesDisplay(HISTORY[["epoch"]]), "Fit with nsdropout_p above 0"),
        (LossProfileDisplay([0, 1], [1, 2, 3]), "one value per weight"),
        (LossProfileDisplay([0, 1], {"a": [1, 2]}, [1, 1]), "same keys"),
        (LossSurfaceDisplay([0, 1, 2], [0, 1], np.ones((3, 2))), "a row per y"),
        (CoadaptationDisplay([0.1, np.nan]), "no NaN"),
        (ReconstructionDisplay(IMAGES, IMAGES), "Pass image_shape="),
        (ReconstructionDisplay(IMAGES, IMAGES[:1], image_shape=(3, 4)), "predict"),
        (ReconstructionDisplay(np.ones((500, 4)), np.ones((500, 4))), "Pass a few rows"),
    ],
)
def test_bad_input_is_refused_before_a_figure_is_made(display, message):
    with pytest.raises(ValueError, match=message):
        display.plot()
    assert plt.get_fignums() == []


def test_without_matplotlib_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        HistoryDisplay(HISTORY).plot()


def test_importing_does_not_load_matplotlib():
    code = "import sys, skdropout.plotting, skdropout.study; print('matplotlib' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
