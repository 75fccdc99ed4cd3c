from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

version: str

def cuda_available() -> bool:
    """Whether this build has a CUDA back end, and a GPU answers."""

def run(
    config: bytes | Path,
    image: NDArray[Any] | None,
    directions: Mapping[str, NDArray[np.float32]],
    report: Callable[[str, int, int, int, float], None],
) -> tuple[str, dict[str, dict[str, NDArray[np.floating[Any]]]], NDArray[np.uint8] | None, bool]:
    """From a config's text or file to the summary's text, the fields, the solid, and whether Ctrl-C came."""

def sweep(
    config: bytes | Path, report: Callable[[int, int, str, str, list[str]], None]
) -> tuple[list[str], list[list[float | str | None]], list[str]]:
    """From a config's text or file to the table's columns and rows, and notices about its folder."""

class Images:
    """A batch of images. Its arrays are NumPy's or DLPack capsules."""

    def __init__(
        self,
        young: object,
        poisson: float,
        spacing: Sequence[float],
        periodic: Sequence[bool],
        element: str,
        /,
        name: str = "young",
    ) -> None: ...
    def apply(self, u: object, out: object, stream: int, /) -> None: ...
    def gradient(self, u: object, v: object, out: object, stream: int, /) -> None: ...
    def homogenize(
        self, tolerance: float, max_iterations: int, derivatives: object, stream: int, /
    ) -> list[list[list[float]]]: ...
    def conduct(
        self, tolerance: float, max_iterations: int, derivatives: object, stream: int, /
    ) -> list[list[list[float]]]: ...
