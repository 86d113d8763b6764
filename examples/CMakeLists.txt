cmake_minimum_required(VERSION 3.22)
project(headrace_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(headrace 0.1 REQUIRED)
endif()

function(add_example name)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE headrace::headrace ${ARGN})
endfunction()

add_example(hpmv)
add_example(lanczos)
add_example(least_squares)
add_example(same_data)
add_example(softmax)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX QUIET)
if(MPI_FOUND)
  add_example(conjugate_gradients MPI::MPI_CXX)
endif()
