import os
import warnings
from collections.abc import Mapping
from typing import Any

from . import _native
from ._errors import SolverWarning
from ._progress import ProgressLine, someone_is_watching
from ._solve import config_source


def sweep(
    config: str | os.PathLike[str] | Mapping[str, Any], *, progress: bool | None = None
) -> list[dict[str, float | str | None]]:
    """Runs a config that has a `sweep`, and returns the rows of its table.

    Each row has the swept keys, `folder`, `status`, and the summary's numbers under dotted names such as
    `test.stiffness`. What a run lacks is None. A run that fails does not stop the others: its `status` is its
    error in place of "ok", and that is also a SolverWarning, as each run's own warnings are.

    Files are written only where `output.directory` is given. Runs whose results are there already are not
    solved again.

    Args:
        config: The path of a YAML file, or a dict with the same keys, whose paths are relative to the
            working folder.
        progress: Whether to show it; by default, in a terminal or a notebook.

    Raises:
        InputError: The config of some run is wrong. Nothing has been solved.
        ResourceError: The table cannot be written.
    """
    line = ProgressLine()
    messages: dict[str, str] = {}

    def report(finished: int, total: int, name: str, status: str, own_warnings: list[str]) -> None:
        for message in own_warnings:
            messages.setdefault(message, f"{name}: {message}")
        if status != "ok":
            messages[name] = f"{name} failed: {status}"
        if progress or (progress is None and someone_is_watching()):
            line.show_text(f"{finished} of {total} runs done: {name}")

    try:
        columns, rows, notices = _native.sweep(config_source(config), report)
    finally:
        line.wipe()
    for message in [*messages.values(), *notices]:
        warnings.warn(message, SolverWarning, stacklevel=2)
    return [dict(zip(columns, row, strict=True)) for row in rows]
