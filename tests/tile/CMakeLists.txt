cleat_require(nlohmann_json nlohmann_json::nlohmann_json nlohmann-json3-dev CLEAT_BUILD_TESTS)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cleat_add_test(tile ${sources})
target_link_libraries(test_tile PRIVATE nlohmann_json::nlohmann_json)

# Built only on request, with Clang: cmake --build build --target fuzz_tile
cleat_add_program(fuzz_tile fuzz/fuzz_tile.cpp)
set_target_properties(fuzz_tile PROPERTIES EXCLUDE_FROM_ALL ON)
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang" AND NOT MSVC)
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(fuzz_tile PRIVATE -O1 -g ${sanitizers})
  target_link_options(fuzz_tile PRIVATE ${sanitizers})
endif()
