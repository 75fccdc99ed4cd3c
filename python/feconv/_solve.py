import json
import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import InputError, Interrupted, NotConverged, SolverWarning
from ._progress import Progress, ProgressLine, someone_is_watching
from ._result import Result


def solve(
    config: str | os.PathLike[str] | Mapping[str, Any],
    image: ArrayLike | None = None,
    *,
    directions: Mapping[str, ArrayLike] | None = None,
    progress: bool | Callable[[Progress], object] | None = None,
) -> Result:
    """Solves a config, as feconv-solve does, but writes files only where `output.directory` is given.

    Other threads run meanwhile, and Ctrl-C stops it. Each of the summary's warnings is also a SolverWarning.

    Args:
        config: The path of a YAML file, or a dict with the same keys, whose paths are relative to the
            working folder.
        image: Labels or grey values, [z][y][x], in place of `mesh.file`. The `mesh` block is then optional.
        directions: With an image, the arrays that materials name as their `orientation`: [z][y][x][3],
            or [z][y][x][4] of quaternions.
        progress: Whether to show it; by default, in a terminal or a notebook. Or a function to call after
            each iteration, which may raise to end the run.

    Raises:
        InputError: The config or the image is wrong.
        Interrupted: The KeyboardInterrupt of a run that has done some load steps. It carries their result.
        NotConverged: A case did not converge, validation failed, or `accuracy` was not reached. It carries
            the result.
        ResourceError: There is too little memory or disk, or no GPU where one was asked for.
    """
    source = config_source(config)
    voxels = None if image is None else _as_voxels(image)
    axes = {name: _as_directions(name, array, voxels) for name, array in (directions or {}).items()}
    line = ProgressLine()

    def report(*values: Any) -> None:
        if callable(progress):
            progress(Progress(*values))
        elif progress or (progress is None and someone_is_watching()):
            line.show(Progress(*values))

    try:
        summary, fields, solid, interrupted = _native.run(source, voxels, axes, report)
    finally:
        line.wipe()
    result = Result(json.loads(summary), fields, None if solid is None else solid.view(np.bool_))
    for warning in result.summary["warnings"]:
        warnings.warn(warning, SolverWarning, stacklevel=2)
    if interrupted:
        raise Interrupted(result)
    _require_success(result)
    return result


def config_source(config: str | os.PathLike[str] | Mapping[str, Any]) -> bytes | Path:
    """A config as the native module takes it: its text, or its file."""
    return _as_json(config) if isinstance(config, Mapping) else Path(config)


def _as_json(config: Mapping[str, Any]) -> bytes:
    def plain(value: object) -> object:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, range):
            return list(value)
        raise InputError(f"a config holds dicts, lists, numbers and text, not a {type(value).__name__}")

    return json.dumps(config, default=plain, ensure_ascii=False).encode(errors="surrogateescape")


def _as_voxels(image: ArrayLike) -> NDArray[Any]:
    if np.ma.is_masked(image):
        raise InputError("image has masked voxels. Give them a value of their own, with image.filled(value)")
    array = np.asarray(image)
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise InputError(f"image must hold integers or real numbers of up to 64 bits, not {array.dtype}")
    return np.ascontiguousarray(array, np.uint8 if array.dtype.kind == "b" else array.dtype.newbyteorder("="))


def _as_directions(name: str, directions: ArrayLike, voxels: NDArray[Any] | None) -> NDArray[np.float32]:
    array = np.ascontiguousarray(directions, np.float32)
    if voxels is None or array.shape not in ((*voxels.shape, 3), (*voxels.shape, 4)):
        raise InputError(f"directions['{name}'] needs an image, and three or four numbers for each voxel")
    return array


def _require_success(result: Result) -> None:
    summary = result.summary
    if not summary["converged"]:
        reasons = [f"Case {case['name']}: {case['reason']}" for case in summary["cases"] if "reason" in case]
        raise NotConverged(
            " ".join(["The solve did not converge.", *(reasons or summary["warnings"])]), result
        )
    if "validation" in summary and not summary["validation"]["passed"]:
        raise NotConverged("Validation failed: the answer differs from Eigen's.", result)
    if "accuracy" in summary and not summary["accuracy"]["reached"]:
        raise NotConverged(f"The accuracy was not reached: {summary['accuracy']['obstacle']}", result)
