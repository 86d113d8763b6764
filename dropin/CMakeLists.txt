# common/server.hpp says why each drop-in is a shim and a server.

add_library(dropin_common OBJECT common/matrix_call.cpp common/log.cpp common/run.cpp
                                 common/run_vectors.cpp)
set_target_properties(dropin_common PROPERTIES UNITY_BUILD ON)
target_include_directories(dropin_common PUBLIC .)
target_link_libraries(dropin_common PUBLIC headrace fmt::fmt ${CMAKE_DL_LIBS})

add_library(dropin_vendor OBJECT vendor/serve.cpp common/vendor_server.cpp)
target_link_libraries(dropin_vendor PUBLIC dropin_common)

# The libraries that a server brings into the process, each after those that it needs.
set(server_needs libgcc_s.so.1 libstdc++.so.6)
if("gomp" IN_LIST OpenMP_CXX_LIB_NAMES)
  list(APPEND server_needs libgomp.so.1)
endif()
foreach(library fmt::fmt hwy::hwy)
  get_target_property(kind ${library} TYPE)
  if(kind STREQUAL SHARED_LIBRARY)
    list(APPEND server_needs $<TARGET_SONAME_FILE_NAME:${library}>)
  endif()
endforeach()
list(JOIN server_needs "\",\"" server_needs)

function(export_only target map)
  set(map ${CMAKE_CURRENT_SOURCE_DIR}/${map})
  # Threads, graphs and fork keep callbacks into the libraries, so dlclose must not unload them.
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${map} LINKER:-z,nodelete LINKER:-z,defs)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map})
endfunction()

function(add_dropin name)
  cmake_parse_arguments(PARSE_ARGV 1 "" "" "" "SHIM;SERVER")
  set(folder ${CMAKE_CURRENT_SOURCE_DIR})
  set(shim headrace_${name})
  set(server headrace_${name}_server)

  add_library(${server} MODULE ${_SERVER})
  target_link_libraries(${server} PRIVATE dropin_common fork_safe_statics)
  set_target_properties(${server} PROPERTIES SUFFIX .so.${PROJECT_VERSION})
  # CPack warns of a library that has no soname.
  target_link_options(${server} PRIVATE LINKER:-soname,$<TARGET_FILE_NAME:${server}>)
  export_only(${server} server_exports.map)
  install(TARGETS ${server} DESTINATION ${CMAKE_INSTALL_LIBDIR})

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
  add_library(${shim} SHARED ${name}_symbols.cpp ${name}_level1_symbols.cpp shim/loader.cpp ${_SHIM})
  add_dependencies(${shim} ${server})
  target_include_directories(${shim} PRIVATE . ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(${shim} PRIVATE HEADRACE_SERVER="$<TARGET_FILE_NAME:${server}>"
                                             HEADRACE_SERVER_NEEDS="${server_needs}")
  target_compile_options(${shim} PRIVATE -fno-exceptions)
  target_link_libraries(${shim} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${shim} PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed)
  # A run path would hide the program's from the shim's calls of dlopen.
  set_target_properties(${shim} PROPERTIES INSTALL_RPATH "" SKIP_BUILD_RPATH ON)
  export_only(${shim} exports.map)
  set_library_version(${shim})
endfunction()

add_dropin(blas SHIM shim/blas.cpp shim/crossover.cpp shim/xerbla.cpp common/matrix_call.cpp
                SERVER blas/loops.cpp blas/serve.cpp blas/staging.cpp)
target_link_libraries(headrace_blas_server PRIVATE OpenMP::OpenMP_CXX)
foreach(vendor cublas hipblas)
  add_dropin(${vendor} SHIM shim/vendor.cpp
                       SERVER vendor/${vendor}.cpp $<TARGET_OBJECTS:dropin_vendor>)
endforeach()
