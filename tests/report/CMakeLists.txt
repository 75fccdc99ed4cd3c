find_package(nlohmann_json REQUIRED)
feconv_test(report report_test.cpp LINK feconv::report feconv::materials nlohmann_json::nlohmann_json)
