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
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/headrace headrace/*.*)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/headrace/${module} ${package}/${module} SYMBOLIC)
endforeach()

# Not as part of the package, whose other modules need NumPy.
nanobind_add_stub(headrace_python MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
                  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt
                  DEPENDS _core stub_patterns.txt)

set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS _core LIBRARY DESTINATION headrace ${in_wheel})
install(FILES ${package}/_core.pyi DESTINATION headrace ${in_wheel})
install(TARGETS headrace_cli RUNTIME DESTINATION headrace/bin ${in_wheel})
install(TARGETS headrace LIBRARY DESTINATION headrace/lib ${in_wheel} NAMELINK_SKIP)
# A wheel would hold a link as a second copy.
install(CODE [[
  set(folder $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/headrace/lib)
  file(RENAME ${folder}/$<TARGET_FILE_NAME:headrace> ${folder}/$<TARGET_SONAME_FILE_NAME:headrace>)
]] ${in_wheel})
foreach(library hwy::hwy fmt::fmt)
  get_target_property(type ${library} TYPE)
  if(type STREQUAL SHARED_LIBRARY)
    install(FILES $<TARGET_FILE:${library}> RENAME $<TARGET_SONAME_FILE_NAME:${library}>
            DESTINATION headrace/lib ${in_wheel})
  endif()
endforeach()
# Their licences, where Debian keeps them.
foreach(name hwy fmt)
  install(FILES /usr/share/doc/lib${name}-dev/copyright RENAME lib${name}.copyright OPTIONAL
          DESTINATION headrace/lib ${in_wheel})
endforeach()
install(FILES /usr/share/common-licenses/Apache-2.0 OPTIONAL DESTINATION headrace/lib ${in_wheel})
