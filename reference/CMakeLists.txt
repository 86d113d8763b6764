# What each operation should give, written from the manual. `headrace bench -v 1` and the tests
# compare devices with it. It sees only the public headers, and shares no code with the library.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(headrace_reference STATIC ${sources})
target_include_directories(headrace_reference PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_compile_options(headrace_reference PRIVATE -O2 -ffp-contract=off)
target_link_libraries(headrace_reference PRIVATE OpenMP::OpenMP_CXX)
use_unity_groups(headrace_reference)
compile_by_folder(${sources})
