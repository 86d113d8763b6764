# Writes OUTPUT, a C++ file that holds the text of every file under FOLDER. See core/embedded.hpp.
file(GLOB_RECURSE paths RELATIVE "${FOLDER}" "${FOLDER}/*.h" "${FOLDER}/*.cl" "${FOLDER}/*.json")
get_filename_component(name "${FOLDER}" NAME)
set(entries "")
foreach(path IN LISTS paths)
  file(READ "${FOLDER}/${path}" text)
  string(APPEND entries "      {\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"core/embedded.hpp\"

const headrace::detail::EmbeddedFiles& headrace::detail::embedded_${name}() {
  static const EmbeddedFiles& files = *new EmbeddedFiles{
${entries}  };
  return files;
}
")
