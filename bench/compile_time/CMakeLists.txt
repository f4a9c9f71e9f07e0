if(NOT UNIX)
  return()
endif()

cleat_add_benchmark(compile_time compile_time.cpp)
target_compile_definitions(bench_compile_time PRIVATE
  COMPILER="${CMAKE_CXX_COMPILER}" SOURCE_DIR="${PROJECT_SOURCE_DIR}" OUTPUT_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  CORE="$<TARGET_FILE:cleat_compiled>")

# The benchmark compiles these programs itself. This target lets the linter see them.
add_library(compile_time_programs OBJECT EXCLUDE_FROM_ALL bare_vector_add.cpp mixed.cpp)
cleat_configure_target(compile_time_programs)
target_link_libraries(compile_time_programs PRIVATE cleat::compiled)
