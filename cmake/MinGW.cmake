# A toolchain file that builds for Windows with Debian's MinGW, and runs the results under Wine.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
set(CMAKE_FIND_ROOT_PATH /usr/x86_64-w64-mingw32 "${CMAKE_BINARY_DIR}/sysroot")
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_DISABLE_FIND_PACKAGE_MPI ON)

get_property(in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
if(in_try_compile)
  return()
endif()

# The dependencies are all headers, so the host's serve. They are linked one by one, since the rest of /usr/include
# would hide MinGW's C library.
set(sysroot "${CMAKE_BINARY_DIR}/sysroot")
file(MAKE_DIRECTORY "${sysroot}/include" "${sysroot}/lib")
foreach(folder CL doctest CLI nlohmann stb)
  file(CREATE_LINK "/usr/include/${folder}" "${sysroot}/include/${folder}" SYMBOLIC)
endforeach()
foreach(target doctest::doctest CLI11::CLI11 nlohmann_json::nlohmann_json)
  if(NOT TARGET ${target})
    add_library(${target} INTERFACE IMPORTED)
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${sysroot}/include")
  endif()
endforeach()

# The import library of OpenCL.dll, from the names in the header.
if(NOT EXISTS "${sysroot}/lib/libOpenCL.a")
  file(READ /usr/include/CL/cl.h header)
  string(REGEX MATCHALL "\ncl[A-Z][A-Za-z0-9]+" names "${header}")
  list(JOIN names "" names)
  file(WRITE "${sysroot}/OpenCL.def" "LIBRARY OpenCL.dll\nEXPORTS${names}\n")
  execute_process(COMMAND x86_64-w64-mingw32-dlltool -d OpenCL.def -l lib/libOpenCL.a
                  WORKING_DIRECTORY "${sysroot}" COMMAND_ERROR_IS_FATAL ANY)
endif()
set(OpenCL_INCLUDE_DIR "${sysroot}/include" CACHE PATH "")
set(OpenCL_LIBRARY "${sysroot}/lib/libOpenCL.a" CACHE FILEPATH "")
