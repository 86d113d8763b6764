find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(Threads REQUIRED)
find_path(YAML_INCLUDE_DIR yaml.h REQUIRED)
# Static if it can be, so that the program needs one library fewer where it is copied to.
find_library(YAML_LIBRARY NAMES libyaml.a yaml REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB tuner CONFIGURE_DEPENDS tune/*.cpp)
list(REMOVE_ITEM sources ${tuner})

# All but the tuner use the public API alone, and so are compiled with no path to src/.
add_library(cli_objects OBJECT ${sources})
target_include_directories(cli_objects PUBLIC .)
target_include_directories(cli_objects SYSTEM PRIVATE ${YAML_INCLUDE_DIR})
target_link_libraries(cli_objects PUBLIC headrace_reference fmt::fmt OpenMP::OpenMP_CXX CLI11::CLI11
                      nlohmann_json::nlohmann_json Threads::Threads ${YAML_LIBRARY})
target_precompile_headers(cli_objects PRIVATE ${common_headers} <nlohmann/json.hpp>)
# Most files only read flags, print, and call other libraries. These are timed, or check results.
target_compile_options(cli_objects PUBLIC -O1)
set_source_files_properties(blas/level1.cpp blas/level2.cpp families/expression.cpp
                            PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
use_unity_groups(cli_objects)

add_executable(headrace_cli ${tuner})
target_link_libraries(headrace_cli PRIVATE cli_objects headrace_objects)
set_target_properties(headrace_cli PROPERTIES OUTPUT_NAME headrace INSTALL_RPATH "$ORIGIN/../lib")
use_unity_groups(headrace_cli)
compile_by_folder(${sources} ${tuner})
