cmake_minimum_required(VERSION 3.22)
project(headrace VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Memory-bound operations at the speed of memory")

option(HEADRACE_BUILD_TESTS "Build the tests" OFF)
option(HEADRACE_BUILD_PYTHON "Build the Python package" OFF)
option(HEADRACE_WARNINGS_AS_ERRORS "Stop the build at a warning" OFF)

include(GNUInstallDirs)
include(cmake/unity.cmake)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN")
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${HEADRACE_WARNINGS_AS_ERRORS}>:-Werror>)

find_package(fmt REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)

# Parsing these is much of the time of a build.
set(common_headers <algorithm> <chrono> <complex> <filesystem> <functional> <map> <memory> <mutex>
    <optional> <span> <unordered_map> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)

# GCC would clear and copy small structs with `rep stos` and `rep movs`, which are slow to start.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(small_call_options -mstringop-strategy=libcall)
endif()

# SOVERSION changes only with the binary interface, so an old program either works or fails to load.
function(set_library_version target)
  set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0.1)
endfunction()

add_subdirectory(src)
add_subdirectory(reference)
add_subdirectory(cli)
add_subdirectory(dropin)
if(HEADRACE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(HEADRACE_BUILD_TESTS)
  enable_testing()
  add_executable(bench_recording bench/recording.cpp)
  target_link_libraries(bench_recording PRIVATE headrace::headrace)
  add_executable(bench_functions bench/every_function.cpp)
  target_link_libraries(bench_functions PRIVATE headrace::headrace)
  target_compile_options(bench_functions PRIVATE -O1)  # its time is the library's
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()

include(cmake/package.cmake)
