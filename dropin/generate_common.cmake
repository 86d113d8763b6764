# What the generators of both levels share.

if(LIBRARY STREQUAL "blas")
  set(front_end blas)
else()
  set(front_end vendor)
endif()

# Starts OUTPUT, and sets `rows` to those of the table.
function(begin_output table)
  file(WRITE ${OUTPUT} "// Generated from ${table}.\n#include \"shim/${front_end}.hpp\"\n\n"
                       "namespace headrace::dropin {\n")
  file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${table} found REGEX "^[a-z]")
  set(rows "${found}" PARENT_SCOPE)
endfunction()

# From the caller's symbol, parameters, body and values.
function(write_vendor_function)
  file(APPEND ${OUTPUT}
       "extern \"C\" HEADRACE_API int ${symbol}(void* handle, ${parameters}) {\n${body}"
       "  if (const auto status = offer(handle, call)) return *status;\n"
       "  return pass_on(\"${symbol}\", __builtin_return_address(0), handle, ${values});\n}\n")
endfunction()

# Writes each name of the routine `stem` in an `interface`, fortran or cblas, from the caller's
# parameters, values and body. In `size`, INTEGER(n) reads an integer. `serving` returns if it has
# served the call. `lengths` are the hidden arguments of Fortran's strings.
function(write_blas_functions interface stem result_type size serving lengths)
  if(interface STREQUAL "fortran")
    set(lp64 ${stem}_ scipy_${stem}_)
    set(ilp64 ${stem}_64_ scipy_${stem}_64_ ${stem}_64)
    set(read "*static_cast<const TYPE*>")
  else()
    set(lp64 cblas_${stem} scipy_cblas_${stem})
    set(ilp64 cblas_${stem}64_ scipy_cblas_${stem}64_ cblas_${stem}_64)
    set(read "static_cast<TYPE>")
  endif()
  set(shared ${interface}_${stem})
  set(text "[[gnu::noinline, gnu::cold]] static ${result_type} ${shared}(")
  string(APPEND text "Symbol& symbol, const void* caller, ${parameters}) {\n"
         "  if (symbol.has_our_abi(caller)) {\n${body}  ${serving};\n  }\n"
         "  return symbol.pass_on<${result_type}>(${values}${lengths});\n}\n")
  foreach(symbol IN LISTS lp64 ilp64)
    set(is_ilp64 false)
    set(type int)
    if(symbol IN_LIST ilp64)
      set(is_ilp64 true)
      set(type Index)
    endif()
    string(REGEX REPLACE "INTEGER\\(([a-z]+)\\)" "std::uint64_t(${read}(\\1))" typed "${size}")
    string(REPLACE TYPE ${type} typed "${typed}")
    string(APPEND text
           "extern \"C\" HEADRACE_API ${result_type} ${symbol}(${parameters}) {\n"
           "  static constinit Symbol symbol{\"${symbol}\", ${is_ilp64}};\n"
           "  if (symbol.is_small(${typed})) return symbol.pass_on<${result_type}>(${values});\n"
           "  return ${shared}(symbol, __builtin_return_address(0), ${values});\n}\n")
  endforeach()
  file(APPEND ${OUTPUT} "${text}")
endfunction()
