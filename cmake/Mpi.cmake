# Turns MPI on where it is found, and sets FECONV_HAS_MPI.
set(FECONV_HAS_MPI OFF)
if(FECONV_MPI)
  find_package(MPI 3.0 COMPONENTS C)
  set(FECONV_HAS_MPI ${MPI_C_FOUND})
endif()
if(NOT FECONV_HAS_MPI)
  message(STATUS "feconv: building for one process only (no MPI, or FECONV_MPI is off)")
endif()
