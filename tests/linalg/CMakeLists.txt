file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cleat_add_test(linalg ${sources})
