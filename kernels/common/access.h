// Finds a kernel's operands. Values become words through functions, never through a union, which
// NVIDIA's OpenCL compiler keeps in memory.

enum {
  VALUE_WORDS = sizeof(Value) / 4,
  IS_COMPLEX = sizeof(Value) > sizeof(Real),
  IS_NARROW = sizeof(Element) < sizeof(Value),
};

FUNCTION Value zero(void) { return from_real(0); }

// A table's pointer is added as an offset from `memory`, so that the compiler still knows the
// address space.
FUNCTION GLOBAL char* member_at(GLOBAL char* memory, Place place, Index member) {
  const Index distance = HAS_TABLES && place.indirect
                             ? ((GLOBAL const Index*)memory)[member] - (Index)memory
                             : member * place.member_stride;
  return memory + distance + place.offset;
}

FUNCTION GLOBAL Element* matrix_at(GLOBAL char* memory, Place place, Index member) {
  return (GLOBAL Element*)member_at(memory, place, member);
}

// `first` comes from member_at.
FUNCTION Value vector_get(GLOBAL const char* first, Place place, int policy, Index i) {
  if (IS_NARROW && place.narrow) {
    return load_element((GLOBAL const Element*)first + i * place.step, policy);
  }
  return load_value((GLOBAL const Value*)first + i * place.step, policy);
}

FUNCTION void vector_set(GLOBAL char* first, Place place, int policy, Index i, Value value) {
  if (IS_NARROW && place.narrow) {
    store_element(value, (GLOBAL Element*)first + i * place.step, policy);
  } else {
    store_value(value, (GLOBAL Value*)first + i * place.step, policy);
  }
}

FUNCTION GLOBAL char* vector_from(GLOBAL char* first, Place place, Index i) {
  return first +
         i * place.step * (Index)(IS_NARROW && place.narrow ? sizeof(Element) : sizeof(Value));
}

FUNCTION Value load_scalar(GLOBAL char* memory, ScalarPlace scalar, Index member) {
  if (!memory) return from_words(scalar.words);
  return load((GLOBAL const Value*)member_at(memory, scalar.place, member));
}
