find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(Threads REQUIRED)
find_path(YAML_INCLUDE_DIR yaml.h REQUIRED)
# Static if it can be, so that the program needs one library fewer where it is copied to.
find_library(YAML_LIBRARY NAMES libyaml.a yaml REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(headrace_cli ${sources})
# Beside the public API it uses only the tuning, and some headers of src/core/.
target_include_directories(headrace_cli PRIVATE .)
target_include_directories(headrace_cli SYSTEM PRIVATE ${YAML_INCLUDE_DIR})
target_link_libraries(headrace_cli PRIVATE
  headrace_objects headrace_reference CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads ${YAML_LIBRARY})
set_target_properties(headrace_cli PROPERTIES OUTPUT_NAME headrace INSTALL_RPATH "$ORIGIN/../lib")
# Most files only read flags, print, and call other libraries. The rest are timed, or check results.
target_compile_options(headrace_cli PRIVATE -O1)
target_precompile_headers(headrace_cli PRIVATE ${common_headers} <nlohmann/json.hpp>)
file(GLOB hot */*reference.cpp */checker.cpp */*workload.cpp tensor/task.cpp)
set_source_files_properties(${hot} PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
use_unity_groups(headrace_cli)
compile_by_folder(${sources})
