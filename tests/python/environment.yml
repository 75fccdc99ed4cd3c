# Where scripts/test-install builds and tests the wheel. PyTorch is conda-forge's, which comes without CUDA.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pytest
  - pytorch-cpu
