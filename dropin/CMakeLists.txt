add_library(dropin_common OBJECT common/call.cpp common/log.cpp common/run.cpp
                                 common/run_vectors.cpp)
set_target_properties(dropin_common PROPERTIES UNITY_BUILD ON)
target_include_directories(dropin_common PUBLIC .)
target_link_libraries(dropin_common PUBLIC headrace fmt::fmt ${CMAKE_DL_LIBS})

add_library(dropin_vendor OBJECT vendor/serve.cpp)
target_link_libraries(dropin_vendor PUBLIC dropin_common)

function(add_dropin name)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR})
  add_custom_command(
    OUTPUT ${name}_symbols.cpp
    COMMAND ${CMAKE_COMMAND} -DLIBRARY=${name} -DOUTPUT=${name}_symbols.cpp
            -P ${folder}/generate.cmake
    DEPENDS routines.txt generate.cmake generate_common.cmake)
  add_custom_command(
    OUTPUT ${name}_level1_symbols.cpp
    COMMAND ${CMAKE_COMMAND} -DLIBRARY=${name} -DOUTPUT=${name}_level1_symbols.cpp
            -P ${folder}/generate_level1.cmake
    DEPENDS level1.txt generate_level1.cmake generate_common.cmake)
  add_library(headrace_${name} SHARED ${name}_symbols.cpp ${name}_level1_symbols.cpp ${ARGN})
  target_link_libraries(headrace_${name} PRIVATE dropin_common)
  # Threads and graphs keep callbacks into the libraries, so dlclose must not unload them.
  target_link_options(headrace_${name} PRIVATE
    LINKER:--version-script=${folder}/exports.map LINKER:-z,nodelete LINKER:-z,defs)
  set_target_properties(headrace_${name} PROPERTIES LINK_DEPENDS ${folder}/exports.map)
  set_library_version(headrace_${name})
endfunction()

add_dropin(blas blas/loops.cpp blas/serve.cpp blas/staging.cpp blas/xerbla.cpp)
add_dropin(cublas vendor/cublas.cpp $<TARGET_OBJECTS:dropin_vendor>)
add_dropin(hipblas vendor/hipblas.cpp $<TARGET_OBJECTS:dropin_vendor>)
