// For a device whose kernels take too few bytes of parameters: see operands.h.

#define OPERANDS_IN_MEMORY
