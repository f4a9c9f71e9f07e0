add_library(cleat_test_support STATIC main.cpp environment.cpp process_$<IF:$<BOOL:${WIN32}>,windows,posix>.cpp)
cleat_configure_target(cleat_test_support)
target_include_directories(cleat_test_support PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(cleat_test_support PUBLIC doctest::doctest)
target_compile_definitions(cleat_test_support PRIVATE
  CLEAT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CLEAT_DRIVER_CACHE_DIR="${PROJECT_BINARY_DIR}/driver-cache")

cleat_add_test(support support_test.cpp)
