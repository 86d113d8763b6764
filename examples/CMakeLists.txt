cmake_minimum_required(VERSION 3.22)
project(headrace_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(headrace 0.1 REQUIRED)
endif()

add_executable(example_hpmv hpmv.cpp)
target_link_libraries(example_hpmv PRIVATE headrace::headrace)
