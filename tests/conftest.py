import os

# Test workers each fill a core, and thread pools that spin against each other slow them manyfold.
# This runs before NumPy is imported, and subprocesses inherit it.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
