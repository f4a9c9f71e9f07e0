file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cleat_add_test(numpy ${sources})
cleat_add_fuzzer(fuzz_npy fuzz/fuzz_npy.cpp)
