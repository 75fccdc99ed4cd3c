"""Elasticity, plasticity and conduction on voxel images, on a GPU or the CPU.

`solve` runs a config, as the program feconv-solve does, and `sweep` runs many. `Operator` applies the
stiffness matrices of a batch of images. `feconv.torch`, which is imported apart, makes them differentiable.
"""

from ._errors import InputError, Interrupted, NotConverged, ResourceError, SolverWarning
from ._native import cuda_available, version
from ._operator import Operator
from ._progress import Progress
from ._result import Result
from ._solve import solve
from ._sweep import sweep

__version__: str = version

__all__ = [
    "InputError",
    "Interrupted",
    "NotConverged",
    "Operator",
    "Progress",
    "ResourceError",
    "Result",
    "SolverWarning",
    "cuda_available",
    "solve",
    "sweep",
]
