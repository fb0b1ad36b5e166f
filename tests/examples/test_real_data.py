import importlib

import numpy as np
import pytest


@pytest.fixture
def real_data(importable_examples):
    return importlib.import_module("examples.real_data")


def test_images_from_a_folder_are_scaled_rows(real_data, toy_data):
    X_train, y_train, X_test, y_test = real_data.load_images("cifar10_subset", toy_data)

    with np.load(toy_data / "cifar10_subset.npz") as file:
        np.testing.assert_allclose(255 * X_test.reshape(-1, 32, 32, 3), file["X_test"], atol=1e-4)
        np.testing.assert_array_equal(y_test, file["y_test"])
    assert (X_train.shape, X_train.dtype, y_train.shape) == ((300, 3072), np.float32, (300,))


def test_fetched_cifar_is_cut_down_and_has_its_colours_last(real_data, monkeypatch):
    # OpenML's rows hold the red plane, then green, then blue, and its labels are text.
    X = np.broadcast_to(np.repeat(np.uint8([0, 51, 255]), 1024), (60_000, 3072))
    y = np.repeat(["3", "1", "3", "7"], [200, 700, 49_100, 10_000]).astype(object)
    monkeypatch.setattr(real_data, "fetch_openml", lambda *args, **options: (X, y))
    X_train, y_train, X_test, y_test = real_data.load_images("cifar10_subset")

    assert y_train.tolist() == [3] * 200 + [1] * 500 + [3] * 300
    assert y_test.tolist() == [7] * len(X_test) == [7] * 1000
    np.testing.assert_allclose(X_train[0, :6], [0, 0.2, 1] * 2)
