from ._result import Result


class InputError(ValueError):
    """The config, the image or an array is wrong. The message names the cause and the remedy."""


class ResourceError(RuntimeError):
    """The machine fell short: memory, disk, or a GPU that was asked for."""


class NotConverged(RuntimeError):
    """A load case did not converge, or validation failed.

    From `feconv.solve`, `result` holds what was found.
    """

    def __init__(self, message: str, result: Result | None = None) -> None:
        super().__init__(message)
        self.result = result


class Interrupted(KeyboardInterrupt):
    """Ctrl-C has ended a run in load steps. `result` holds those that were done."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result


class SolverWarning(UserWarning):
    """One of the warnings in a result's summary."""
