# The extension module and its stub. With the packages' own files they are laid out in the build folder's python/,
# from which they can be imported.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package "${CMAKE_CURRENT_BINARY_DIR}/pycleat")
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(pycleat_core NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
cleat_configure_target(pycleat_core)
cleat_load_opencl_at_run_time(pycleat_core)
cleat_build_as_one_file(pycleat_core)
target_link_libraries(pycleat_core PRIVATE cleat::compiled $<TARGET_NAME_IF_EXISTS:cleat_vkfft>)
target_compile_definitions(pycleat_core PRIVATE CLEAT_VERSION="${PROJECT_VERSION}")
set_target_properties(pycleat_core PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "$<1:${package}>")
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
if(NOT MSVC)
  target_compile_options(pycleat_core PRIVATE $<$<CONFIG:>:-O1>)
  target_compile_options(nanobind-static PRIVATE $<$<CONFIG:>:-O1>)
endif()

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" pycleat/*.py pycleat/py.typed
     keras_cleat/*.py)
foreach(file IN LISTS files)
  configure_file(${file} ${file} COPYONLY)
endforeach()
nanobind_add_stub(pycleat MODULE _core INCLUDE_PRIVATE OUTPUT "${package}/_core.pyi" PYTHON_PATH "${package}"
                  PATTERN_FILE "${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt" DEPENDS pycleat_core)

if(SKBUILD)
  install(TARGETS pycleat_core LIBRARY DESTINATION pycleat)
  install(FILES "${package}/_core.pyi" DESTINATION pycleat)
endif()

# cleat_add_pytest(<name> <arguments>...)
function(cleat_add_pytest name)
  cleat_register_test(${name} python "${Python_EXECUTABLE}" -B -m pytest -q ${ARGN})
  if(CLEAT_BUILD_TESTS)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}"
                                                          "KERAS_HOME=${CMAKE_CURRENT_BINARY_DIR}/keras-settings")
    set_tests_properties(${name} PROPERTIES COST 10000)
  endif()
endfunction()
set(tests "${CMAKE_CURRENT_SOURCE_DIR}/tests")
cleat_add_pytest(python "${tests}" "--ignore=${tests}/backend")
cleat_add_pytest(keras "${tests}/backend")
