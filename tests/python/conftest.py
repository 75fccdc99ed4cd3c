import pytest

import feconv


@pytest.fixture(params=["cpu", "cuda"])
def device(request: pytest.FixtureRequest) -> str:
    if request.param == "cuda" and not feconv.cuda_available():
        pytest.skip("needs a GPU")
    return str(request.param)
