// A kernel's elements, as the value of a prologue. stored_source.h has the same interface.

#define SOURCE_PARAMETER OPERANDS_PARAMETER
#define SOURCE_MEMORIES MEMORY_PARAMETERS
#define BEGIN_SOURCE BEGIN_PROLOGUE

FUNCTION Key computed_bits(Operands p, const Memory* memories, Coordinate place) {
  const Elements values = values_at(p, memories, place);
  const unsigned low = value_of(&values, 0)[0];
  return KEY_BYTES == 8 ? (Key)join_words(low, value_of(&values, 0)[1]) : low & key_mask();
}

// With no branch, a thread's loads can all precede its arithmetic.
#define source_bits(first, k, is_needed) \
  computed_bits(p, memories, (is_needed) ? (Coordinate)(first) + (Coordinate)(k) : 0)
