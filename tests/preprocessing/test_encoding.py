import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks

from skdropout import TableEncoder


def encode(train, new=None, **options):
    encoder = TableEncoder(**options).set_output(transform="pandas").fit(pd.DataFrame(train))
    return encoder.transform(pd.DataFrame(train if new is None else new))


@estimator_checks.parametrize_with_checks([TableEncoder(), TableEncoder(n_bins=0)])
def test_scikit_learn_check(estimator, check):
    check(estimator)


# These checks mix frames and arrays on purpose.
@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize(
    "name",
    [
        "dataframe_column_names_consistency",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "get_feature_names_out_error",
        "set_output_transform_pandas",
        "set_output_transform_polars",
    ],
)
def test_scikit_learn_check_of_names(name):
    getattr(estimator_checks, f"check_{name}")("TableEncoder", TableEncoder())


def test_a_number_is_standardized_and_softly_limited():
    x = np.repeat([1.0, 2, 4, 8, 30], 20)  # Pulling in the tails changes nothing here.
    z = (x - x.mean()) / x.std()

    assert_allclose(encode({"x": x}, n_bins=0)["x"], z / np.sqrt(1 + (z / 4) ** 2), rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_ramps_interpolate_between_quantiles(seed):
    x = np.random.default_rng(seed).lognormal(size=401)
    edges = np.quantile(x, np.linspace(0, 1, 9))
    ramps = np.column_stack([np.interp(x, edges[k : k + 2], [0, 1]) for k in range(8)])

    encoded = encode({"x": x}, n_bins=8)

    assert list(encoded) == ["x", *(f"x:bin_{k}" for k in range(8))]
    assert_allclose(encoded.iloc[:, 1:], (ramps - ramps.mean(axis=0)) * 2 / 8**0.5, atol=1e-6)


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1.7e9)])
def test_units_do_not_matter(factor, offset):
    x = np.random.default_rng(0).normal(size=100)

    assert_allclose(encode({"x": factor * x + offset}), encode({"x": x}), atol=1e-4)


@pytest.mark.parametrize("wild", [1e12, np.inf, 1e308])
def test_one_wild_training_cell_does_not_squash_the_other_rows(wild):
    x = np.random.default_rng(0).normal(size=100)

    encoded = encode({"x": [*x, wild]}, {"x": x}, n_bins=0)

    assert_allclose(encoded, encode({"x": x}, n_bins=0), atol=0.1)


def test_a_rare_indicator_stays_visible():
    encoded = encode({"x": [0] * 999 + [1]})

    assert list(encoded) == ["x"]
    assert np.ptp(encoded["x"]) > 3.9


def test_a_gap_is_the_median_with_a_flag():
    encoded = encode({"x": [1, 2, 9, None]}, {"x": [None, 2]})

    assert encoded.pop("x:missing").tolist() == [1, 0]
    assert_array_equal(encoded.iloc[0], encoded.iloc[1])


def test_gaps_and_infinities_first_met_later_stay_finite():
    encoded = encode({"x": [1, 2, 9]}, {"x": [np.nan, 2, np.inf, 1e300, -np.inf]}).to_numpy()

    assert_array_equal(encoded[0], encoded[1])
    assert_array_equal(encoded[2], encoded[3])
    assert encoded[2:, 0].tolist() == [4, 4, -4]


@pytest.mark.parametrize("train", [[np.inf, -np.inf], [np.inf, np.nan], [1, np.nan]])
def test_a_column_without_a_finite_spread_stays_finite(train):
    assert np.isfinite(encode({"x": train}, {"x": [np.inf, -np.inf, np.nan, 0]})).all(axis=None)


def test_common_levels_are_one_hot():
    frame = pd.DataFrame(np.random.default_rng(0).choice(list("abcd"), (60, 3)))

    assert_array_equal(encode(frame), OneHotEncoder().fit_transform(frame).toarray())


def test_rare_and_unseen_levels_share_a_column_and_gaps_have_their_own():
    encoded = encode({"c": ["a", "a", "b", None]}, {"c": ["a", "b", "new", None]})

    assert encoded.idxmax(axis=1).tolist() == ["c=a", "c:rare", "c:rare", "c:missing"]


def test_what_training_never_had_sets_no_column():
    assert not encode({"c": list("aabb")}, {"c": ["new", None]}).to_numpy().any()


def test_columns_that_say_nothing_give_nothing():
    useful = {"x": [1.0, 5, 2, 7]}
    useless = {"same": 3, "word": "a", "empty": None, "nan": np.nan, "id": list("pqrs")}
    later = {"same": 4, "word": "b", "empty": "now text", "nan": 1.5, "id": list("tuvw")}

    assert encode(useful | useless, useful | later).equals(encode(useful))
    assert encode(useless).to_dict("list") == {"constant": [0] * 4}


def test_wide_tables_get_fewer_bins_and_levels():
    generator = np.random.default_rng(0)
    codes = pd.DataFrame(generator.integers(500, size=(2000, 20))).astype("category")

    assert TableEncoder().fit_transform(generator.normal(size=(50, 300))).shape == (50, 300 * 4)
    assert 900 < TableEncoder().fit_transform(codes).shape[1] <= 1024 + 20


def test_long_tables_get_fewer_bins(monkeypatch):
    monkeypatch.setattr("skdropout.preprocessing._survey._MOST_CELLS", 8000)
    X = np.random.default_rng(0).normal(size=(1000, 2))

    assert TableEncoder().fit_transform(X).shape == (1000, 2 + 8)


@pytest.mark.parametrize("seed", range(3))
def test_a_row_is_encoded_alike_in_any_company_and_order(seed):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.normal(size=(5000, 2)).round(2), columns=["a", "b"])
    frame["c"] = generator.zipf(1.3, 5000).astype(str).astype(object) + "th"
    frame = frame.mask(generator.random(frame.shape) < 0.05)
    order, before = generator.permutation(5000), frame.copy()

    whole = TableEncoder().fit_transform(frame)
    encoder = TableEncoder().fit(frame.iloc[order])

    assert_array_equal(encoder.transform(frame.iloc[order[:7]]), whole[order[:7]])
    assert frame.equals(before)


@pytest.mark.parametrize("n_bins", [-1, 2.5, True, None])
def test_bad_bins_are_refused(n_bins):
    with pytest.raises(ValueError, match=f"n_bins={n_bins} is not valid"):
        TableEncoder(n_bins).fit([[1], [2]])


def test_it_is_saved_under_its_public_name_as_plain_arrays():
    frame = pl.DataFrame({"x": [1.0, None, 3, 4], "c": ["a", "a", "b", None]})
    encoder = TableEncoder().fit(frame)
    data = skops.io.dumps(encoder)

    assert skops.io.get_untrusted_types(data=data) == ["skdropout.TableEncoder"]
    for loaded in (
        skops.io.loads(data, trusted=["skdropout.TableEncoder"]),
        pickle.loads(pickle.dumps(encoder)),
    ):
        assert_array_equal(loaded.transform(frame), encoder.transform(frame))


def test_a_newer_format_is_refused():
    with pytest.raises(ValueError, match=r"format 99.*Upgrade skdropout"):
        TableEncoder().__setstate__({"format_version": 99})
