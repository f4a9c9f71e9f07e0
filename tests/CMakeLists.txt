cleat_require(doctest doctest::doctest doctest-dev CLEAT_BUILD_TESTS)
cleat_add_each_folder(cleat_add_test)

# One of these is the longest on every runtime, so they start first.
set_tests_properties(algorithm gemm PROPERTIES COST 10000)
