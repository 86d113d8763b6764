// A kernel's elements, as an array in memory. computed_source.h has the same interface.

#define SOURCE_PARAMETER Index source_offset
#define SOURCE_MEMORIES GLOBAL char* source_memory
#define BEGIN_SOURCE GLOBAL const char* const source = source_memory + source_offset

// The bits of the element at place first + k. It need not exist unless `is_needed`.
#define source_bits(first, k, is_needed) \
  ((is_needed) ? load_key(source + (first) * KEY_BYTES, k) : (Key)0)
