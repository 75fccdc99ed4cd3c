import signal

import pytest

import feconv

# A shell starts background jobs with Ctrl-C ignored, and Python would then leave it so.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=["cpu", "cuda"])
def device(request: pytest.FixtureRequest) -> str:
    if request.param == "cuda" and not feconv.cuda_available():
        pytest.skip("needs a GPU")
    return str(request.param)
