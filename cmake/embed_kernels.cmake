# Writes OUTPUT, a C++ file that holds the text of every file under FOLDER.
file(GLOB_RECURSE paths RELATIVE "${FOLDER}" "${FOLDER}/*.h" "${FOLDER}/*.cl")
set(entries "")
foreach(path IN LISTS paths)
  file(READ "${FOLDER}/${path}" text)
  string(APPEND entries "  if (path == \"${path}\") return R\"kernel(${text})kernel\";\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"gpu/kernel_files.hpp\"

#include \"core/fail.hpp\"

std::string_view headrace::gpu::kernel_file(std::string_view path) {
${entries}  detail::reject(\"kernel_file\", \"path = {} is not embedded\", path);
}
")
