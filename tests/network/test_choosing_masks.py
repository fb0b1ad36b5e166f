"""Storing a site's activations saves work in choosing the later masks, and changes none."""

import numpy as np
import pytest
from numpy.testing import assert_equal

from skdropout.data import Examples
from skdropout.network import LOSSES, Architecture, _nsdropout, choose_masks

WIDTHS = (6, 8, 40, 12, 9, 3)


@pytest.mark.parametrize("widest_stored", [8, 12, 40])
@pytest.mark.parametrize("n_class_masks", [None, 3])
@pytest.mark.parametrize("rates", [(0.3,) * 5, (0, 0.5, 0, 0.5, 0.5)], ids=str)
def test_masks_do_not_depend_on_what_is_stored(rates, n_class_masks, widest_stored, monkeypatch):
    generator = np.random.default_rng(0)
    architecture = Architecture(WIDTHS, "tanh", LOSSES["multiclass"])
    network = architecture.unflatten(generator.normal(size=architecture.n_parameters))
    labels = np.arange(120) % 3
    examples = Examples(generator.normal(size=(120, 6)), labels, generator.uniform(1, 2, 120))
    sides = examples.select(np.arange(60)), examples.select(np.arange(60, 120))

    def masks(most_stored):
        monkeypatch.setattr(_nsdropout, "_MOST_STORED_VALUES", most_stored)
        return choose_masks(network, *sides, labels, np.array(rates), n_class_masks)

    assert_equal(masks(60 * widest_stored), masks(0))
