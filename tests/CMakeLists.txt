find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_library(test_objects OBJECT ${sources})
target_include_directories(test_objects PRIVATE .)
target_compile_options(test_objects PRIVATE -O1)
target_compile_definitions(test_objects PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_precompile_headers(test_objects PRIVATE ${common_headers} <gmock/gmock.h> <rapidcheck.h>)
target_link_libraries(test_objects PRIVATE headrace_objects headrace_reference GTest::gmock rapidcheck)
use_unity_groups(test_objects)
compile_by_folder(${sources})

# The same tests over each build of the library, whose inline functions come first and so win.
foreach(build headrace address thread)
  add_executable(${build}_tests $<TARGET_OBJECTS:${build}_objects> $<TARGET_OBJECTS:test_objects>
                 allocator/failing_new.cpp)
  target_include_directories(${build}_tests PRIVATE .)
  target_link_libraries(${build}_tests PRIVATE
    ${build}_objects headrace_reference GTest::gmock GTest::gtest_main rapidcheck)
endforeach()
set_target_properties(address_tests thread_tests PROPERTIES EXCLUDE_FROM_ALL ON
                      EXPORT_COMPILE_COMMANDS OFF)
add_subdirectory(fuzz)

add_executable(blas_program dropin/blas_program.cpp)
target_link_libraries(blas_program PRIVATE headrace_blas)
# Its test builds this once for each vendor. The target only puts it in the linter's database.
add_library(fake_gpu OBJECT EXCLUDE_FROM_ALL dropin/fake_gpu.cpp)

# These need no OpenCL driver, and one takes time to load. conda-forge's hipRTC and PoCL also abort
# when they share a process, as both set up the same LLVM.
set(without_opencl Compiles.*:Hiprtc.*:Nvrtc*:Cpu*:*/cpu:*/cuda:*/hip)
set(on_opencl */opencl_*)
set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
gtest_discover_tests(headrace_tests ${discovery} TEST_FILTER ${without_opencl}
                     PROPERTIES ENVIRONMENT OCL_ICD_VENDORS=none)
gtest_discover_tests(headrace_tests ${discovery} TEST_FILTER -${without_opencl}:${on_opencl})

# PoCL takes seconds over a process's first kernel, so its tests share a few processes.
foreach(shard RANGE 4)
  add_test(NAME opencl_shard_${shard}
           COMMAND headrace_tests --gtest_brief=1 --gtest_filter=${on_opencl})
  set_tests_properties(opencl_shard_${shard} PROPERTIES
    COST 2
    ENVIRONMENT "GTEST_TOTAL_SHARDS=5;GTEST_SHARD_INDEX=${shard}"
    SKIP_REGULAR_EXPRESSION " 0 tests from")
endforeach()

# These start other programs: the CLI, a consumer's build, the suite under another OpenCL driver.
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS test_*.py)
list(FILTER scripts EXCLUDE REGEX "/tests/python/")
foreach(script IN LISTS scripts)
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME ${name}
           COMMAND ${PYTEST} -q -rs -p no:cacheprovider ${script})
  set_tests_properties(${name} PROPERTIES
    COST 1  # long, so they start first
    ENVIRONMENT "HEADRACE_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1"
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in")
endforeach()

if(HEADRACE_BUILD_PYTHON)
  set(pytest ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider)
  add_test(NAME python COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/python)
  add_test(NAME pytorch COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/python/pytorch)
  set(path ${PROJECT_BINARY_DIR}/python:${CMAKE_CURRENT_SOURCE_DIR})
  # They load HIP beside OpenCL, so they keep to the system's drivers.
  set_tests_properties(python pytorch PROPERTIES
    COST 3
    ENVIRONMENT_MODIFICATION OCL_ICD_VENDORS=unset:
    ENVIRONMENT "HEADRACE_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1;PYTHONPATH=${path}")
else()
  add_test(NAME python COMMAND ${CMAKE_COMMAND} -E echo "HEADRACE_BUILD_PYTHON is off")
  set_tests_properties(python PROPERTIES SKIP_REGULAR_EXPRESSION "is off")
endif()
