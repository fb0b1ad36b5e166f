"""The public functions."""

from typing import TYPE_CHECKING, Any

from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import _safe_indexing

from ..estimators import DropoutAutoencoder
from ..preprocessing import as_table

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Any, X: Any, *, target_opset: int = 17) -> "ModelProto":
    """Export a fitted model to ONNX, to predict without Python or skdropout.

    It needs the `onnx` extra. The graph holds the model's scaling, limits and encoding, so it
    takes the same rows as `predict`.

    Parameters
    ----------
    model : fitted estimator
        A skdropout estimator or `TableEncoder`, alone, in a pipeline or as the best of a search.
        A pipeline's other steps must be ones that skl2onnx converts.
    X : array, sparse matrix or data frame
        Rows like those to be served; one is enough. The graph keeps none of them. An array gives
        one input, "X", in float32 if it is float32 and otherwise in float64. A frame gives an
        input of shape (n_rows, 1) for each column, under the column's name: strings for text,
        with "" for a gap, and otherwise float64, with NaN for a gap. A column of dates or
        durations is named "NAME:seconds".
    target_opset : int, default=17
        The newest version of ONNX's operators that the graph may use, from 13 up.

    Returns
    -------
    graph : onnx.ModelProto
        A classifier's outputs are "label" and then "probabilities", a plain array. A regressor's
        is "prediction", with a column per target. The autoencoder's are "code", "reconstruction"
        and "score_samples". A transformer's is "features".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skdropout import DropoutClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = DropoutClassifier(weight_decay=0.1).fit(X, y)
    >>> [output.name for output in to_onnx(model, X).graph.output]
    ['label', 'probabilities']
    """
    register_onnx_converters()
    from skl2onnx import convert_sklearn

    from ._signature import Signature

    model = getattr(model, "best_estimator_", model)
    X = as_table(X) if hasattr(X, "columns") else X
    # Inputs are matched by position, so let the model check that it is fitted, on these columns.
    apply = model.predict if is_classifier(model) or is_regressor(model) else model.transform
    apply(_safe_indexing(X, slice(0, 1)))

    pipeline = make_pipeline(*_steps(model))  # skl2onnx fails on "passthrough".
    last = pipeline[-1]
    if is_classifier(last):
        outputs, options = ["label", "probabilities"], {"zipmap": False}
    elif isinstance(last, DropoutAutoencoder):
        outputs, options = ["code", "reconstruction", "score_samples"], {"reconstruct": True}
    else:
        outputs, options = ["prediction" if is_regressor(last) else "features"], {}
    signature = Signature(pipeline, X)
    converted = convert_sklearn(
        pipeline,
        type(last).__name__,
        signature.initial_types,
        target_opset={"": target_opset, "ai.onnx.ml": 3},
        options={id(last): options},
    )
    return signature.apply(converted, outputs)


def register_onnx_converters() -> None:
    """Teach skl2onnx to convert skdropout's estimators.

    Call it once before skl2onnx's own `to_onnx` or `convert_sklearn`. They then follow
    skl2onnx's conventions and options, as they do for `MLPClassifier` and `MLPRegressor`.

    Returns
    -------
    None

    Examples
    --------
    >>> import skl2onnx
    >>> from sklearn.datasets import load_iris
    >>> from skdropout import DropoutClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = DropoutClassifier(weight_decay=0.1).fit(X, y)
    >>> register_onnx_converters()
    >>> graph = skl2onnx.to_onnx(model, X[:1].astype("float32"))
    >>> [output.name for output in graph.graph.output]
    ['output_label', 'output_probability']
    """
    try:
        from ._converters import register
    except ImportError as error:
        raise ImportError(
            f"Exporting to ONNX needs skl2onnx, which cannot be imported: {error}. Install "
            "skdropout's onnx extra, which also picks a scikit-learn that skl2onnx supports."
        ) from error
    register()


def _steps(model: Any) -> list[Any]:
    """The estimators that the rows pass through, in order."""
    if isinstance(model, Pipeline):
        return [inner for _, step in model.steps for inner in _steps(step)]
    return [] if model in (None, "passthrough") else [model]
