cleat_add_test(loader LABEL host loader_test.cpp)
cleat_load_opencl_at_run_time(test_loader)
target_compile_definitions(test_loader PRIVATE CLEAT_LOADER_FILE="libNoSuchOpenCL.so")
