// How kernels find their operands. The host compiles this file too.
//
// An OpenCL buffer is a handle that cannot be offset or put in a struct. So each operand comes in
// two parts: its memory as a kernel parameter, and one of these among the kernel's arguments.

typedef struct {
  Index offset;  // in bytes, to element 0
  Index step;    // in elements
} VectorPlace;

// A scalar with no memory is in `words`, as an element of the kernel's type.
typedef struct {
  Index offset;
  unsigned words[4];
} ScalarPlace;
