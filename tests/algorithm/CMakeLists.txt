file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cleat_add_test(algorithm ${sources})
cleat_add_fuzzer(fuzz_template fuzz/fuzz_template.cpp)
set_tests_properties(algorithm PROPERTIES COST 10000)
