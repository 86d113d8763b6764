find_package(nlohmann_json 3 REQUIRED)
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

foreach(name kernels tables)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name}/*)
  add_custom_command(
    OUTPUT embedded_${name}.cpp
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/${name} -DOUTPUT=embedded_${name}.cpp
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
endforeach()
add_custom_target(embedded_files DEPENDS embedded_kernels.cpp embedded_tables.cpp)

# A binary that links this cannot be forked while one of its static variables is half made.
add_library(fork_safe_statics STATIC core/fork_safe_statics.cpp)
target_include_directories(fork_safe_statics PRIVATE .)
target_link_options(fork_safe_statics INTERFACE LINKER:--undefined=__wrap___cxa_guard_acquire
  LINKER:--wrap=__cxa_guard_acquire,--wrap=__cxa_guard_release,--wrap=__cxa_guard_abort)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/fork_safe_statics.cpp$")

# The CPU code keeps vectors in structs, which SVE and RVV forbid, and needs two lanes for a complex
# number, so its last resort is Highway's emulated 128-bit vector, not its scalar.
function(add_library_objects name)
  string(JOIN | disabled HWY_SVE HWY_SVE2 HWY_SVE_256 HWY_SVE2_128 HWY_RVV HWY_SSSE3 ${ARGN})
  add_library(${name} OBJECT ${sources} embedded_kernels.cpp embedded_tables.cpp)
  add_dependencies(${name} embedded_files)
  target_include_directories(${name} PUBLIC
    ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
  target_include_directories(${name} SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
  target_compile_definitions(${name}
    PRIVATE HEADRACE_VERSION="${PROJECT_VERSION}" CL_TARGET_OPENCL_VERSION=120 XXH_INLINE_ALL
    PUBLIC "HWY_DISABLED_TARGETS=(${disabled})" HWY_BROKEN_EMU128=0)
  # Random values are the same bits everywhere, so no product is fused with a sum unless a file asks.
  target_compile_options(${name} PRIVATE -ffp-contract=off ${small_call_options})
  target_link_libraries(${name} PUBLIC fmt::fmt hwy::hwy hwy::hwy_contrib OpenMP::OpenMP_CXX
                                       ${CMAKE_DL_LIBS})
  target_link_libraries(${name} PRIVATE nlohmann_json::nlohmann_json PUBLIC fork_safe_statics)
  target_precompile_headers(${name} PRIVATE ${common_headers})
  use_unity_groups(${name})
endfunction()

# Only a target that names it builds it. To keep that quick it has one instruction set, the host's
# best up to AVX2, and none of UBSan's checks for what ASan finds too.
function(add_sanitized_objects name sanitizers)
  add_library_objects(${name} HWY_AVX3 HWY_AVX3_DL)
  target_compile_definitions(${name} PUBLIC HWY_COMPILE_ONLY_STATIC)
  target_compile_options(${name} PUBLIC -march=native)
  set(flags -fsanitize=${sanitizers} -fno-sanitize=null,object-size -fno-sanitize-recover=all)
  target_compile_options(${name} PUBLIC ${flags} -Og -g1 -w)
  target_link_options(${name} PUBLIC ${flags})
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# The CLI and the tests link these objects directly, to reach what the shared library hides.
add_library_objects(headrace_objects)
if(HEADRACE_BUILD_TESTS)
  set(coverage $<$<CXX_COMPILER_ID:Clang>:$<COMMA>fuzzer-no-link>)
  add_sanitized_objects(address_objects address,undefined${coverage})
  add_sanitized_objects(thread_objects thread)
endif()

# Highway includes a file again for each instruction set, so the CPU's loops compile one by one.
file(GLOB_RECURSE vector_code cpu/*.cpp)
list(FILTER vector_code EXCLUDE REGEX "/cpu/fused/[^/]*$")
list(REMOVE_ITEM sources ${vector_code})
compile_by_folder(${sources})
# Following the scope of each vector would double the time that ASan takes to compile them.
set_source_files_properties(${vector_code} PROPERTIES COMPILE_FLAGS
  $<$<STREQUAL:$<TARGET_PROPERTY:NAME>,address_objects>:-fno-sanitize-address-use-after-scope>)

file(GLOB fills cpu/fill/*.cpp)
list(REMOVE_ITEM vector_code ${fills})
# An expression rounds each of its operations, and its functions say which products they fuse.
list(FILTER vector_code EXCLUDE REGEX "/simd/(loops|function_loops|real_chain).cpp$")
# A fused product would hide a pivot that cancels to zero.
list(FILTER vector_code EXCLUDE REGEX "/cpu/band/")
set_source_files_properties(${vector_code} PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
# These change no value. They let loops with a square root or a condition use vectors.
set(plain_loops cpu/fused/simd/loops.cpp cpu/fused/simd/column_folds.cpp ${fills})
set_property(SOURCE ${plain_loops} APPEND PROPERTY
             COMPILE_OPTIONS -fno-math-errno -fno-trapping-math)
set_source_files_properties(${plain_loops} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
# Hosts that guard against Spectre predict conditional jumps, but not a jump with several targets.
set_property(SOURCE cpu/fused/simd/real_chain.cpp cpu/fused/simd/integer_chain.cpp APPEND PROPERTY
             COMPILE_OPTIONS -fno-jump-tables)

add_library(headrace SHARED)
add_library(headrace::headrace ALIAS headrace)
target_link_libraries(headrace PRIVATE headrace_objects)
target_include_directories(headrace INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(headrace INTERFACE cxx_std_20)
# Idle threads run the library's code, so dlclose must not unload it.
target_link_options(headrace PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(headrace PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_library_version(headrace)
