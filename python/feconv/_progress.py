import sys
import time
from typing import NamedTuple


class Progress(NamedTuple):
    """Where a solve stands after an iteration.

    Attributes:
        case: The load case, or several with commas between them where they are solved together.
        finished: How many solves are done.
        total: How many the analysis needs.
        iteration: Of the solve under way.
        residual: The largest relative residual of those under way.
    """

    case: str
    finished: int
    total: int
    iteration: int
    residual: float


def someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class ProgressLine:
    """One line of standard error that is written over, which terminals and notebooks both understand."""

    def __init__(self) -> None:
        self._width = 0
        self._due = 0.0

    def show(self, progress: Progress) -> None:
        self.show_text(
            f"{progress.case}: iteration {progress.iteration}, residual {progress.residual:.1e}"
            f" ({progress.finished} of {progress.total} done)"
        )

    def show_text(self, text: str) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + 0.2
            self._write(text)

    def wipe(self) -> None:
        if self._width > 0:
            self._write("", end="\r")

    def _write(self, text: str, end: str = "") -> None:
        print("\r" + text.ljust(self._width), end=end, file=sys.stderr, flush=True)
        self._width = len(text)
