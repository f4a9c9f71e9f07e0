# Defines the target cleat::dependencies: the OpenCL headers and loader, and threads. The source tree and the installed
# package both use this file. Targets that the parent project already has win over the system's packages.
# Sets the variable named by `missing` to advice on what to install, or to nothing.
function(cleat_find_dependencies missing)
  set(${missing} "" PARENT_SCOPE)
  if(TARGET cleat::dependencies)
    return()
  endif()

  if(NOT TARGET OpenCL::OpenCL)
    find_package(OpenCL QUIET)
  endif()
  if(NOT TARGET OpenCL::OpenCL)
    string(CONCAT advice "cleat needs the OpenCL loader and headers. Install ocl-icd-opencl-dev (Debian, Ubuntu), "
                         "ocl-icd-devel (Fedora) or opencl (vcpkg), or set OpenCL_ROOT.")
    set(${missing} "${advice}" PARENT_SCOPE)
    return()
  endif()

  # Khronos's package for the C++ bindings does not look for the C headers that it depends on.
  if(NOT TARGET OpenCL::Headers)
    find_package(OpenCLHeaders QUIET)
  endif()
  if(TARGET OpenCL::Headers AND NOT TARGET OpenCL::HeadersCpp)
    find_package(OpenCLHeadersCpp QUIET)
  endif()
  if(NOT TARGET OpenCL::HeadersCpp)
    find_path(CLEAT_CLHPP_INCLUDE_DIR CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS} DOC "The folder with CL/opencl.hpp")
    if(NOT CLEAT_CLHPP_INCLUDE_DIR)
      string(CONCAT advice "cleat needs Khronos's CL/opencl.hpp. Install opencl-clhpp-headers (Debian, Ubuntu, Homebrew), "
                           "opencl-headers (Fedora) or opencl (vcpkg), or set CLEAT_CLHPP_INCLUDE_DIR.")
      set(${missing} "${advice}" PARENT_SCOPE)
      return()
    endif()
  endif()

  find_package(Threads REQUIRED)
  add_library(cleat::dependencies INTERFACE IMPORTED)
  target_link_libraries(cleat::dependencies INTERFACE OpenCL::OpenCL Threads::Threads ${CMAKE_DL_LIBS})
  if(TARGET OpenCL::HeadersCpp)
    target_link_libraries(cleat::dependencies INTERFACE OpenCL::HeadersCpp)
  else()
    target_include_directories(cleat::dependencies INTERFACE "${CLEAT_CLHPP_INCLUDE_DIR}")
  endif()
endfunction()
