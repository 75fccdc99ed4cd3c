feconv_test(materials eigen_check_test.cpp elasticity_test.cpp materials_test.cpp LINK feconv::eigen_check)
