if(NOT UNIX)
  return()
endif()

cleat_add_benchmark(compile_time compile_time.cpp)
target_compile_definitions(bench_compile_time PRIVATE
  COMPILER="${CMAKE_CXX_COMPILER}" SOURCE_DIR="${PROJECT_SOURCE_DIR}" OUTPUT_DIR="${CMAKE_CURRENT_BINARY_DIR}")

# The benchmark compiles the twin itself. This target lets the linter see it.
add_library(bare_vector_add OBJECT EXCLUDE_FROM_ALL bare_vector_add.cpp)
cleat_configure_target(bare_vector_add)
