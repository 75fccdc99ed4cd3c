feconv_test(solver
  cell_test.cpp eigen_test.cpp fixtures.cpp plates_test.cpp ranks_test.cpp run_test.cpp shape_test.cpp
  static_test.cpp survey_test.cpp
  LINK feconv::solver feconv::connectivity feconv::eigen_check)
