# The only example with dependencies of its own, so a missing one leaves it out and the others are still built.
find_package(nlohmann_json QUIET)
find_package(CLI11 QUIET)
find_path(CLEAT_STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb)
find_library(CLEAT_STB_LIBRARY stb)
if(NOT TARGET nlohmann_json::nlohmann_json OR NOT TARGET CLI11::CLI11 OR NOT CLEAT_STB_INCLUDE_DIR)
  message(STATUS "The mobilenet example is left out. It needs nlohmann-json, CLI11 and stb "
                 "(Debian, Ubuntu: nlohmann-json3-dev libcli11-dev libstb-dev).")
  return()
endif()

cleat_add_example(mobilenet main.cpp)
target_link_libraries(example_mobilenet PRIVATE nlohmann_json::nlohmann_json CLI11::CLI11)
target_include_directories(example_mobilenet SYSTEM PRIVATE "${CLEAT_STB_INCLUDE_DIR}")
if(CLEAT_STB_LIBRARY)
  target_link_libraries(example_mobilenet PRIVATE "${CLEAT_STB_LIBRARY}")
else()
  target_compile_definitions(example_mobilenet PRIVATE STB_IMAGE_IMPLEMENTATION STB_IMAGE_RESIZE_IMPLEMENTATION)
endif()
