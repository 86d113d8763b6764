# Most of the time of a build, and of clang-tidy, goes to the same templates in every file. So
# the files of a folder compile as one unit, and their private names must differ. A file with options
# of its own stays apart.

function(compile_by_folder)
  foreach(file IN LISTS ARGN)
    get_filename_component(folder ${file} DIRECTORY)
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${folder})
    string(MAKE_C_IDENTIFIER ${name} name)
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${name})
  endforeach()
endfunction()

function(use_unity_groups target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()
