// How kernels find their operands. The host compiles this file too.
//
// An OpenCL buffer is a handle that cannot be offset or put in a struct. So each operand comes in
// two parts: its memory as a kernel parameter, and one of these among the kernel's arguments.

typedef struct {
  Index offset;         // in bytes, to element 0
  Index member_stride;  // in bytes
  Index step;           // of a vector, in elements
  int indirect;         // the memory is a table with a pointer for each member
  int narrow;           // a vector of Elements, not of Values
} Place;

// A scalar with no memory is in `words`, as a Value.
typedef struct {
  Place place;
  unsigned words[4];
} ScalarPlace;
