cleat_require(benchmark benchmark::benchmark libbenchmark-dev CLEAT_BUILD_BENCHMARKS)

add_custom_target(benchmarks)
add_library(cleat_bench_peers INTERFACE)
target_include_directories(cleat_bench_peers INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(cleat_bench_peers INTERFACE benchmark::benchmark)

# Defines CLEAT_BENCH_HAS_<name> and links the targets that follow, if the first of them was found.
function(add_peer name target)
  if(TARGET ${target})
    message(STATUS "Benchmark peer ${name}: found")
    target_compile_definitions(cleat_bench_peers INTERFACE CLEAT_BENCH_HAS_${name})
    target_link_libraries(cleat_bench_peers INTERFACE ${target} ${ARGN})
  else()
    message(STATUS "Benchmark peer ${name}: not found")
  endif()
endfunction()

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(OPENBLAS QUIET IMPORTED_TARGET openblas)
  pkg_check_modules(CLBLAST QUIET IMPORTED_TARGET clblast)
endif()
add_peer(OPENBLAS PkgConfig::OPENBLAS)
add_peer(CLBLAST PkgConfig::CLBLAST)

find_package(Boost QUIET CONFIG)
add_peer(BOOST_COMPUTE Boost::headers)

find_package(CUDAToolkit QUIET)
add_peer(CUBLAS CUDA::cublas CUDA::cudart)

# CUB needs nvcc, so its calls stand in .cu files, behind plain functions.
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS *.cu)
option(CLEAT_BENCH_CUB "Compile the benchmarks' calls to CUB, for the GPU of this machine" OFF)
if(CLEAT_BENCH_CUB AND CUDAToolkit_FOUND AND cuda_sources)
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
  set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "The GPUs to compile CUB for")
  enable_language(CUDA)
  add_library(cleat_bench_cub STATIC ${cuda_sources})
  set_target_properties(cleat_bench_cub PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Shared)
  target_compile_options(cleat_bench_cub PRIVATE -O2)
endif()
add_peer(CUB cleat_bench_cub CUDA::cudart)

cleat_add_each_file(cleat_add_benchmark)
cleat_add_each_folder(cleat_add_benchmark)
