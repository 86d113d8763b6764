// A matrix that is stored in the type of its arithmetic. narrow_element.h has the same names.

typedef Value Element;

FUNCTION Value widen(Element element) { return element; }

FUNCTION Value load_element(GLOBAL const Element* from, int policy) {
  return load_value(from, policy);
}

FUNCTION void store_element(Value value, GLOBAL Element* to, int policy) {
  store_value(value, to, policy);
}

FUNCTION Value element_in_words(const unsigned* words, int k) {
  return from_words(words + k * (sizeof(Value) / 4));
}

FUNCTION unsigned word_of_elements(const Value* values, int k) {
  unsigned words[4];
  to_words(values[k / (sizeof(Value) / 4)], words);
  return words[k % (sizeof(Value) / 4)];
}

FUNCTION Value load_once(GLOBAL const Element* from) {
  return load_value(from, read_once(A_POLICY));
}
