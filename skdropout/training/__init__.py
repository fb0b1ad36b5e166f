"""How a model is trained: one loop, over a compiled or a skorch engine."""
# ruff: noqa: F401

from ._budget import default_batch_size, default_updates, even_batch_size
from ._loop import DivergenceError, Loop
from ._outcome import training_metrics, warn_if_useless
from ._plan import SCHEDULES, Job, Plan, TrainingData
from ._settings import Settings
from ._threads import limited_threads, one_blas_thread
from .engines import MakeEngine, callbacks_need_validation, choose_engine
