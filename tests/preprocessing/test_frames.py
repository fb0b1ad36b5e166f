"""Each way to hold a column gives what the clean column gives, in `fit` and in `transform`."""

from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from skdropout import TableEncoder

NUMBERS = [3, 1, None, 4, 1, 5, 9, 2]
WORDS = ["b", "a", None, "c", "a", "b", "b", "c"]
TRUTHS = [True, False, None, True, True, False, True, False]


def each(convert, values, gap=None):
    return [gap if value is None else convert(value) for value in values]


def pandas(values, dtype=None):
    return pd.DataFrame({"v": pd.Series(values, dtype=dtype)})


def polars(values, dtype=None):
    return pl.DataFrame({"v": pl.Series(values, dtype=dtype)})


DAYS = each(lambda n: date(2020, 1, n), NUMBERS)
STAMPS = pd.to_datetime(DAYS)
SPANS = each(lambda n: timedelta(hours=n), NUMBERS)
TIMES = each(time, NUMBERS)

# The first of each list is the clean one.
WAYS = {
    "numbers": [
        *(pandas(NUMBERS, d) for d in ("float64", "float32", "Int8", "Float64", "int64[pyarrow]")),
        *(pandas(each(int, NUMBERS, gap), object) for gap in (None, np.nan, pd.NA, "", "?")),
        pandas(each(" {}.0 ".format, NUMBERS, "NA")),
        pandas(each(str, NUMBERS), "string[pyarrow]"),
        pandas(each(Decimal, NUMBERS)),
        pandas(each(Decimal, NUMBERS), pd.ArrowDtype(pa.decimal128(5, 2))),
        pandas(each(float, NUMBERS, np.nan), "Sparse[float]"),
        *(polars(NUMBERS, d) for d in (pl.Int64, pl.UInt8, pl.Float32, pl.Decimal(5, 2))),
        polars(each(str, NUMBERS)),
    ],
    "words": [
        *(pandas(each(str, WORDS, gap), object) for gap in (None, np.nan, pd.NA, "", " ")),
        *(pandas(WORDS, d) for d in ("string", "string[pyarrow]", "category")),
        pandas(WORDS, pd.CategoricalDtype(["unused", "c", "b", "a"], ordered=True)),
        pandas(WORDS, pd.ArrowDtype(pa.string())),
        pa.table({"v": WORDS}),
        pandas(WORDS, pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
        *(polars(WORDS, d) for d in (pl.String, pl.Categorical, pl.Enum(["c", "a", "b"]))),
    ],
    "truths": [
        *(pandas(TRUTHS, d) for d in (object, "boolean", "bool[pyarrow]", "category")),
        pandas(each(str, TRUTHS)),
        polars(TRUTHS),
    ],
    "dates": [
        pandas(STAMPS),
        pandas(STAMPS.as_unit("ms")),
        pandas(STAMPS.tz_localize("UTC").tz_convert("Asia/Tokyo")),
        pandas(STAMPS.to_period("D")),
        pandas(DAYS),
        pandas(DAYS, "date32[pyarrow]"),
        pandas(STAMPS, "timestamp[us][pyarrow]"),
        pandas(each(str, DAYS)),
        pandas(each("{}T02:00:00+02:00".format, DAYS)),
        polars(DAYS),
        polars(DAYS).cast(pl.Datetime("ms", "UTC")),
    ],
    "durations": [
        *(pandas(SPANS, d) for d in ("timedelta64[ns]", object, "duration[us][pyarrow]")),
        pandas(TIMES),
        pandas(TIMES, "time64[us][pyarrow]"),
        pandas(each(str, TIMES)),
        pandas(each("{}:00".format, NUMBERS)),
        polars(SPANS),
        polars(TIMES),
    ],
}


@pytest.mark.parametrize(
    ("kind", "way"), [(kind, way) for kind in WAYS for way in range(1, len(WAYS[kind]))]
)
def test_the_dtype_does_not_matter(kind, way):
    clean, other = WAYS[kind][0], WAYS[kind][way]
    expected = TableEncoder().fit_transform(clean)

    assert expected.shape[1] >= 3
    assert_array_equal(TableEncoder().fit_transform(other), expected)
    assert_array_equal(TableEncoder().fit(clean).transform(other), expected)
    assert_array_equal(TableEncoder().fit(other).transform(clean), expected)
    encoder = TableEncoder().fit(clean)
    assert_array_equal([encoder.transform(other[k : k + 1])[0] for k in range(4)], expected[:4])


@pytest.mark.parametrize(
    ("train", "later"),
    [
        (pandas(NUMBERS, "category"), pandas(NUMBERS, float)),
        (pandas(NUMBERS, "category"), pandas(each(str, NUMBERS))),
        (pandas(NUMBERS, float), pandas(NUMBERS, "category")),
        (pandas(each("0{}".format, NUMBERS)), polars(NUMBERS)),
        (pandas(TRUTHS), pandas(TRUTHS, float)),
        (pandas(TRUTHS), pandas(each(lambda truth: str(truth).upper(), TRUTHS))),
        (pandas(TRUTHS, float), pandas(TRUTHS)),
        (pandas(DAYS, "category"), pandas(STAMPS)),
    ],
)
def test_training_decides_how_a_column_is_read(train, later):
    encoder = TableEncoder().fit(train)

    assert_array_equal(encoder.transform(later), encoder.transform(train))


@pytest.mark.parametrize("kind", WAYS)
@pytest.mark.parametrize(
    "gap", [pandas([None]), pandas([np.nan]), pandas([pd.NaT]), polars([None])]
)
def test_a_lone_gap_of_any_dtype_is_a_gap(kind, gap):
    encoder = TableEncoder().fit(WAYS[kind][0])

    assert_array_equal(encoder.transform(gap), encoder.transform(WAYS[kind][0])[2:3])


def test_lists_and_arrays_are_read_as_frames_are():
    rows = [list(row) for row in zip(NUMBERS, WORDS, strict=True)]
    expected = TableEncoder().fit_transform(pd.DataFrame(rows))
    as_text = np.array([each(str, row, "") for row in rows])

    for table in (rows, np.array(rows, dtype=object), as_text):
        assert_array_equal(TableEncoder().fit_transform(table), expected)


def test_a_masked_cell_is_a_gap():
    masked = np.ma.masked_equal([[n] for n in each(int, NUMBERS, -999)], -999)

    assert_array_equal(*(TableEncoder().fit_transform(X) for X in (masked, pandas(NUMBERS))))


@pytest.mark.parametrize(
    ("X", "cure"), [({"v": [1]}, "DataFrame"), (polars([1]).lazy(), "collect")]
)
def test_what_is_not_a_table_yet_gets_its_cure(X, cure):
    with pytest.raises(TypeError, match=cure):
        TableEncoder().fit(X)


def test_text_among_numbers_becomes_levels_beside_them():
    encoder = TableEncoder(n_bins=0).set_output(transform="pandas")

    encoded = encoder.fit_transform(pandas([2, "3", 4.0, "5more", "5more", "two"]))

    assert list(encoded) == ["v", "v:missing", "v=5more", "v:rare"]
    assert encoded["v"][:3].is_monotonic_increasing
    assert encoded["v=5more"].tolist() == [0, 0, 0, 1, 1, 0]
    assert encoder.transform(pandas([2])).equals(encoded[:1])


def test_words_for_nothing_are_levels_among_other_words():
    names = TableEncoder().fit(pandas(["None", "NA", "Low", 7] * 2)).get_feature_names_out()

    assert names.tolist() == ["v=7", "v=Low", "v=NA", "v=None"]


@pytest.mark.parametrize(
    ("train", "later", "message"),
    [
        (NUMBERS, ["1", "many"], "'v' holds numbers in training, but has the value 'many'"),
        (NUMBERS, STAMPS, "'v' holds numbers in training, but has the value Timestamp"),
        (DAYS, [20200101], "'v' holds dates in training, but has the value 20200101"),
        ([*DAYS, "soon"], DAYS, "'v' holds dates in training, but has the value 'soon'"),
        (["1,5", "2,25", "3"], [1], "'v' holds numbers or dates as text.*'1,5'"),
        (["1,500", "2", "3"], [1], "'v' holds numbers or dates as text.*'1,500'"),
        (["$5", "$7.50"], [1], "'v' holds numbers or dates as text"),
        (["01/02/2024", "02/02/2024"], [1], "'v' holds numbers or dates as text"),
        (["2024/01/02", "3 Feb 2024"], [1], "'v' holds numbers or dates as text"),
        (WORDS, [0, 1], "'v' holds text in training, such as 'a', but now holds numbers"),
        ([1j, 2j], [1], "Complex data not supported, as in column 'v'"),
        ([[1], [2]], [1], "'v' holds lists"),
    ],
)
def test_what_cannot_be_read_is_an_error_that_names_the_column(train, later, message):
    with pytest.raises((ValueError, TypeError), match=message):
        TableEncoder().fit(pandas(train)).transform(pandas(later))
