find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 2.12 CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/headrace)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN headrace ${sources})
target_link_libraries(_core PRIVATE headrace fmt::fmt)
target_compile_options(_core PRIVATE -O2 ${small_call_options})
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}
                                       INSTALL_RPATH "$ORIGIN/lib")
# Unlike a RUNPATH, an RPATH lets the interpreter's count too. Without that, a conda environment
# would get the system's libstdc++ and libgomp, and its own packages would then fail to load.
target_link_options(_core PRIVATE LINKER:--disable-new-dtags)
target_link_options(headrace PRIVATE LINKER:--disable-new-dtags)
use_unity_groups(_core)
compile_by_folder(${sources})

# With this folder on PYTHONPATH the package works with no install.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/headrace headrace/*.*
     headrace/torch)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/headrace/${module} ${package}/${module} SYMBOLIC)
endforeach()

# Not as part of the package, whose other modules need NumPy.
nanobind_add_stub(headrace_python MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
                  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt
                  DEPENDS _core stub_patterns.txt)

# The wheel's own files. cmake/repair_wheel.py adds the libraries that they link.
set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS _core LIBRARY DESTINATION headrace ${in_wheel})
install(FILES ${package}/_core.pyi DESTINATION headrace ${in_wheel})
install(TARGETS headrace_cli RUNTIME DESTINATION headrace/bin ${in_wheel})
set(versioned headrace headrace_blas headrace_cublas headrace_hipblas)
install(TARGETS ${versioned} headrace_blas_server headrace_cublas_server headrace_hipblas_server
        LIBRARY DESTINATION headrace/lib ${in_wheel} NAMELINK_SKIP)
# A wheel would hold a link as a second copy.
foreach(library IN LISTS versioned)
  set(folder "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/headrace/lib")
  install(CODE "file(RENAME \"${folder}/$<TARGET_FILE_NAME:${library}>\"
                            \"${folder}/$<TARGET_SONAME_FILE_NAME:${library}>\")" ${in_wheel})
endforeach()
