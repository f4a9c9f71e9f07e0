include("${CMAKE_CURRENT_SOURCE_DIR}/Ranks.cmake")
if(NOT MPI_CXX_FOUND)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cleat_add_program(test_mpi ${sources})
target_link_libraries(test_mpi PRIVATE cleat_test_support MPI::MPI_CXX)
cleat_register_on_ranks(mpi test_mpi)
