"""TableEncoder as ONNX nodes."""

import numpy as np

from ..preprocessing import SOFT_LIMIT, LevelEncoding, NumberEncoding, TableEncoder
from ._graph import Graph, Input

_NOWHERE = -1


class Table:
    """The columns of a graph's inputs, which several encoders may read."""

    def __init__(self, graph: Graph, inputs: list[Input]) -> None:
        self.graph = graph
        self.sources = [(each, offset) for each in inputs for offset in range(each.width)]
        self.is_text = np.array([source.is_text for source, _ in self.sources])
        numeric = [each for each in inputs if not each.is_text]
        self.all_numbers = graph.numbers(numeric, np.float64) if numeric else ""

    def numbers(self, columns: np.ndarray | list[int]) -> str:
        return self.graph.take_columns(self.all_numbers, np.cumsum(~self.is_text)[columns] - 1)

    def text(self, column: int) -> str:
        source, offset = self.sources[column]
        return self.graph.take_columns(source.name, [offset])


def encode(table: Table, encoder: TableEncoder) -> str:
    """What `encoder.transform` gives."""
    _check_columns(table, encoder)
    parts = []
    if encoder.numbers_.width:
        parts.append(_encode_numbers(table, encoder.numbers_))
    if encoder.levels_:
        parts.append(_encode_levels(table, encoder.levels_))
    if not parts:
        raise ValueError(
            "TableEncoder found no column that varies, so the model is a constant and has no "
            "inputs to export. Check the table that it was fitted on."
        )
    return table.graph.join_columns(parts)


def _check_columns(table: Table, encoder: TableEncoder) -> None:
    names = getattr(encoder, "feature_names_in_", range(encoder.n_features_in_))
    for column in [*encoder.numbers_.columns, *(each.column for each in encoder.levels_)]:
        kind = encoder.kinds_[column]
        if kind == "mixed":
            raise ValueError(
                f"Column {names[column]!r} mixes numbers with text, but an ONNX input has one "
                "type. Split it into a column of each, and fit again."
            )
        if kind != "text" and table.is_text[column]:
            raise ValueError(
                f"Column {names[column]!r} held {kind}s in training, but reaches the graph as "
                "text. Declare it as numbers. In a ColumnTransformer, which joins an encoder's "
                "columns, give numbers and text an encoder each."
            )


def _encode_numbers(table: Table, encoding: NumberEncoding) -> str:
    graph, x = table.graph, table.numbers(encoding.columns)
    gaps = graph("Not", graph("Equal", x, x))  # Older runtimes' IsNaN takes no doubles.
    x = graph("Where", gaps, encoding.fills, x)

    z = graph("Div", graph("Sub", x, encoding.centres), encoding.scales)
    z = graph.clip(z, np.array(-1e9), np.array(1e9))  # Infinity would give NaN.
    ratio = graph("Div", z, np.array(SOFT_LIMIT))
    parts = [graph("Div", z, graph("Sqrt", graph("Add", graph("Mul", ratio, ratio), np.ones(1))))]
    if len(encoding.flagged):
        parts.append(graph.take_columns(graph.cast(gaps, np.float64), encoding.flagged))
    if len(encoding.ramp_sources):
        ramps = graph("Sub", graph.take_columns(x, encoding.ramp_sources), encoding.ramp_starts)
        ramps = graph("Mul", ramps, encoding.ramp_slopes)
        ramps = graph.clip(ramps, np.zeros(1), encoding.ramp_heights)
        parts.append(graph("Sub", ramps, encoding.ramp_means))
    return graph.cast(graph.join_columns(parts), np.float32)


def _encode_levels(table: Table, encodings: list[LevelEncoding]) -> str:
    """An output is 1 in the rows whose place among its column's outputs is its own."""
    graph, widths = table.graph, [encoding.width for encoding in encodings]
    places = graph.join_columns([_places(table, encoding) for encoding in encodings])
    by_output = graph.take_columns(places, np.repeat(np.arange(len(widths)), widths))
    own_places = np.concatenate([np.arange(width, dtype=np.int64) for width in widths])
    return graph.cast(graph("Equal", by_output, own_places), np.float32)


def _places(table: Table, encoding: LevelEncoding) -> str:
    graph, n_levels = table.graph, len(encoding.levels)
    rare = n_levels if encoding.flags_rare else _NOWHERE
    gap = encoding.width - 1 if encoding.flags_gaps else _NOWHERE
    if table.is_text[encoding.column]:
        # As in `transform`, "1" also stands for the levels "01" and "True".
        sizes = enumerate(encoding.sizes)
        places = {str(int(size)): place for place, size in sizes if size.is_integer()}
        places |= {level: place for place, level in enumerate(encoding.levels.tolist())}
        places[""] = gap  # ONNX has no null string.
        return graph(
            "LabelEncoder",
            table.text(encoding.column),
            op_domain="ai.onnx.ml",
            op_version=2,
            keys_strings=list(places),
            values_int64s=list(places.values()),
            default_int64=rare,
        )
    # Booleans and numeric codes. At most one level matches, and a gap does not equal itself.
    x = table.numbers([encoding.column])
    matches = [graph("Equal", x, np.array([*encoding.sizes, np.nan])), graph("Equal", x, x)]
    offsets = np.array([*(np.arange(n_levels) - rare), 0, rare - gap], np.float64)
    moved = graph("MatMul", graph.cast(graph.join_columns(matches), np.float64), offsets[:, None])
    return graph.cast(graph("Add", moved, np.array(gap, np.float64)), np.int64)
