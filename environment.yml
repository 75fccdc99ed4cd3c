# The compilers and libraries that build feconv without root. docs/install.md gives the commands.
name: feconv
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - cuda-nvcc
  - cuda-cudart-static
  - assimp
  - bzip2
  - cli11
  - eigen
  - embree
  - expat
  - fmt
  - gdcm
  - hdf5
  - liblzma-devel
  - libmatio
  - libpng
  - libtiff
  - lz4-c
  - nlohmann_json
  - openmpi
  - pugixml
  - vtk
  - yaml-cpp
  - zlib
  - python
  - pip
  - numpy
variables:
  # conda-forge does not have this format's library.
  FECONV_OMIT_FORMATS: bmp
