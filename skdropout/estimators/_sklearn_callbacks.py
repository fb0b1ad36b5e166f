"""scikit-learn's own callback API, which exists from its version 1.9."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from skorch.callbacks import Callback

from ..training import TrainingNet

try:
    from sklearn.callback import CallbackSupportMixin, with_callbacks
except ImportError:

    class CallbackSupportMixin:  # type: ignore[no-redef]
        pass

    def with_callbacks(method: Any) -> Any:
        return method


__all__ = ["CallbackSupportMixin", "relayed_callbacks", "with_callbacks"]


class _Relay(Callback):
    """Reports each epoch of the skorch net as a subtask of the estimator's fit."""

    def __init__(self, context: Any, arguments: dict[str, Any]) -> None:
        self.context, self.arguments = context, arguments

    def on_epoch_begin(self, net: TrainingNet, **_: Any) -> None:
        self.epoch = self.context.subcontext(task_name="epoch")
        self.epoch.call_on_fit_task_begin(**self.arguments)

    def on_epoch_end(self, net: TrainingNet, **_: Any) -> None:
        net.stop_requested |= self.epoch.call_on_fit_task_end(
            **self.arguments, reconstruction_attributes=lambda: {"_state": net.snapshot()}
        )


@contextmanager
def relayed_callbacks(estimator: Any, n_epochs: int, **data: Any) -> Iterator[list[Callback]]:
    """Yield the skorch callbacks that serve those given to `set_callbacks`."""
    if not getattr(estimator, "_skl_callbacks", None):
        yield []
        return
    arguments = {"estimator": estimator, **data}
    context = estimator._init_callback_context(max_subtasks=n_epochs)
    context.call_on_fit_task_begin(**arguments)
    yield [_Relay(context, arguments)]
    context.call_on_fit_task_end(**arguments, reconstruction_attributes={})
