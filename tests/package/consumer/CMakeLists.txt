# A user's project, which tests/package copies out of the checkout. FROM says how it gets cleat, and WHERE from where.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(FROM STREQUAL "find_package")
  find_package(cleat ${WANTED_VERSION} REQUIRED)
  find_package(cleat REQUIRED) # A second dependency may ask for it again.
elseif(FROM STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(cleat GIT_REPOSITORY "${WHERE}" GIT_TAG main)
  FetchContent_MakeAvailable(cleat)
else()
  add_subdirectory("${WHERE}" cleat)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE cleat::cleat)

# The core may be linked into a shared library too.
if(COMPILED)
  add_executable(compiled_consumer main.cpp)
  add_library(compiled_module MODULE main.cpp)
  target_link_libraries(compiled_consumer PRIVATE cleat::compiled)
  target_link_libraries(compiled_module PRIVATE cleat::compiled)
  set_target_properties(consumer PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
