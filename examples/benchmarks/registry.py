"""The benchmarks, and how each is run."""

import os
import warnings
from importlib import import_module

# By table: its module, its function, its number of cores, and whether it reads --data.
BENCHMARKS = {
    "fits": ("fits", "run", 1, False),
    "kept-units": ("kept_units", "run", 1, False),
    "batchwise": ("kept_units", "run_on_mnist", 1, True),
    "interfaces": ("interfaces", "run", 1, False),
    "threads": ("machine", "run_threads", 2, False),
    "start-up": ("machine", "run_start_up", 2, False),
    "scale": ("scale", "run", 1, False),
    "study": ("study", "run", 2, False),
    "study-share": ("study", "run_share", 1, False),
    "sharpness": ("sharpness", "run", 1, True),
    "torch-engine": ("torch_engine", "run", 1, False),
    "noise-kinds": ("torch_engine", "run_noise_kinds", 1, True),
    "accuracy": ("accuracy", "run", 2, True),
    "all-rows": ("accuracy", "run_all_rows", 2, True),
    "intervals": ("accuracy", "run_intervals", 2, True),
    "cv-speed": ("table_speed", "run", 2, True),
    "encoder-speed": ("table_speed", "run_encoder", 1, True),
    "million": ("table_speed", "run_million", 1, False),
    "default-fit": ("defaults", "run", 1, True),
    "sweep": ("defaults", "run_sweep", 2, False),
    "hard-tables": ("accuracy", "run_hard_tables", 1, False),
    "images": ("images", "run", 2, True),
}


def measure(name, data):
    module, function, n_cores, reads_data = BENCHMARKS[name]
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:n_cores])
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(n_cores)
    run = getattr(import_module(f"examples.benchmarks.{module}"), function)
    warnings.simplefilter("ignore")  # The MLP warns whenever it uses all its epochs.
    table = run(data) if reads_data else run()
    # Idle joblib workers would keep this process alive for minutes.
    import_module("joblib.externals.loky").get_reusable_executor(reuse=True).shutdown()
    return table.to_markdown(index=False, floatfmt=table.attrs.get("floatfmt", ".2f"))
