# The compiled core. It is built only for a program that links it, or to be installed.
add_library(cleat_compiled STATIC cleat.cpp)
add_library(cleat::compiled ALIAS cleat_compiled)
cleat_configure_target(cleat_compiled)
target_link_libraries(cleat_compiled PUBLIC cleat::cleat)
target_compile_definitions(cleat_compiled PUBLIC CLEAT_COMPILED)
set_target_properties(cleat_compiled PROPERTIES OUTPUT_NAME cleat EXPORT_NAME compiled POSITION_INDEPENDENT_CODE ON)
if(NOT (CLEAT_INSTALL AND CLEAT_INSTALL_COMPILED))
  set_target_properties(cleat_compiled PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(NOT MSVC)
  # The host's time goes into the driver, so a higher level would only make the build longer.
  target_compile_options(cleat_compiled PRIVATE $<$<CONFIG:>:-O1>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Otherwise position-independent code may not inline one function of the interface into another.
  target_compile_options(cleat_compiled PRIVATE -fno-semantic-interposition)
endif()
