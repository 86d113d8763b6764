// Reads a kernel's operands. Values become words through functions, never through a union, which
// NVIDIA's OpenCL compiler keeps in memory.

enum { VALUE_WORDS = sizeof(Value) / 4, WORDS_PER_LOAD = ALIGNMENT / 4 };

FUNCTION Value zero(void) { return from_real(0); }

FUNCTION GLOBAL Value* values_at(GLOBAL char* memory, Index offset) {
  return (GLOBAL Value*)(memory + offset);
}

FUNCTION Value load_streaming(GLOBAL const Value* from) {
  unsigned words[4];
  UNROLL for (int k = 0; k < VALUE_WORDS; k += WORDS_PER_LOAD) {
    load_words_streaming((GLOBAL const unsigned*)from + k, words + k, WORDS_PER_LOAD);
  }
  return from_words(words);
}

FUNCTION Value load_scalar(GLOBAL char* memory, ScalarPlace place) {
  return memory ? load(values_at(memory, place.offset)) : from_words(place.words);
}
