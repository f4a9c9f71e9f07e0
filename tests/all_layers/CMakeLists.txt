cleat_require(nlohmann_json nlohmann_json::nlohmann_json nlohmann-json3-dev CLEAT_BUILD_TESTS)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cleat_add_test(all_layers ${sources})
target_link_libraries(test_all_layers PRIVATE nlohmann_json::nlohmann_json)
