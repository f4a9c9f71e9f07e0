# Finds MPI, which is optional, for the tests and examples that use it.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "MPI was not found (Debian, Ubuntu: libopenmpi-dev), so ${CMAKE_CURRENT_SOURCE_DIR} is left out")
endif()

# cleat_register_on_ranks(<name> <target> <arguments>...): tests that run the program on 1, 2, 3 and 4 ranks of this
# machine. Open MPI is told to use shared memory and the loopback only, to allow more ranks than cores, and to run as
# root, as in a container.
function(cleat_register_on_ranks name target)
  if(NOT CLEAT_BUILD_TESTS)
    return()
  endif()
  foreach(ranks 1 2 3 4)
    cleat_register_test(${name}_${ranks} mpi "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                        ${MPIEXEC_PREFLAGS} $<TARGET_FILE:${target}> ${MPIEXEC_POSTFLAGS} ${ARGN})
    set_property(TEST ${name}_${ranks} APPEND PROPERTY ENVIRONMENT
      OMPI_MCA_pml=ob1 "OMPI_MCA_btl=^tcp,openib,ofi,uct,usnic" OMPI_MCA_oob_tcp_if_include=127.0.0.0/8
      OMPI_MCA_plm=isolated OMPI_MCA_btl_vader_single_copy_mechanism=none
      OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
      OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none
      OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
    set_tests_properties(${name}_${ranks} PROPERTIES PROCESSORS ${ranks} TIMEOUT 600)
  endforeach()
endfunction()
