cleat_require(doctest doctest::doctest doctest-dev CLEAT_BUILD_TESTS)
cleat_add_each_folder(cleat_add_test)
