"""scikit-learn's own callback API, which exists from its version 1.9."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..training import Loop

try:
    from sklearn.callback import CallbackSupportMixin, with_callbacks
except ImportError:

    class CallbackSupportMixin:  # type: ignore[no-redef]
        pass

    def with_callbacks(method: Any) -> Any:
        return method


class _Relay:
    """Reports each epoch as a subtask of the estimator's fit."""

    def __init__(self, context: Any, arguments: dict[str, Any]) -> None:
        self.context, self.arguments = context, arguments

    def begin_epoch(self) -> None:
        self.epoch = self.context.subcontext(task_name="epoch")
        self.epoch.call_on_fit_task_begin(**self.arguments)

    def end_epoch(self, loop: Loop) -> bool:
        return self.epoch.call_on_fit_task_end(
            **self.arguments, reconstruction_attributes=lambda: {"_state": loop.snapshot()}
        )


@contextmanager
def relayed_callbacks(
    estimator: Any, n_epochs: int, X: Any, y: Any, sample_weight: Any
) -> Iterator[_Relay | None]:
    """Yield an observer of the loop that serves any callbacks given to `set_callbacks`."""
    if not getattr(estimator, "_skl_callbacks", None):
        yield None
        return
    metadata = {} if sample_weight is None else {"sample_weight": sample_weight}
    arguments = {"estimator": estimator, "X": X, "y": y, "metadata": metadata}
    context = estimator._init_callback_context(max_subtasks=n_epochs)
    context.call_on_fit_task_begin(**arguments)
    yield _Relay(context, arguments)
    context.call_on_fit_task_end(**arguments, reconstruction_attributes={})
