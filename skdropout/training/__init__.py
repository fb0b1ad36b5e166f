"""How a model is trained: one skorch net, with a compiled and a torch engine."""

from ._compiled_net import CompiledNet
from ._net import DivergenceError, TrainingNet
from ._plan import SCHEDULES, Plan, Settings, TrainingData, new_generator
from ._threads import limited_threads, one_blas_thread
from ._torch_net import TorchNet, callbacks_need_validation

__all__ = [
    "SCHEDULES",
    "CompiledNet",
    "DivergenceError",
    "Plan",
    "Settings",
    "TorchNet",
    "TrainingData",
    "TrainingNet",
    "callbacks_need_validation",
    "limited_threads",
    "new_generator",
    "one_blas_thread",
]
