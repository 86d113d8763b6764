// What the host passes to interpreter.cl. The host compiles this file too.
//
// A register has 64 bits. A signed integer is extended by its sign, and all else by zeros. The
// first UNIFORM_REGISTERS are the same for all threads: the operands' starts, then the scalars,
// then the constants. Each thread has its own of the others, which begin with a fold's state.

enum { UNIFORM_REGISTERS = 128, BYTECODE_WORDS = 960 };

enum { IDENTITY_ROUTINE, TERM_ROUTINE, COMBINE_ROUTINE, FINISH_ROUTINE, ROUTINES };

// Where each part of a routine starts in `words`. From the lowest, a word's bytes are:
//   in a load or a store: the operand, the register, the size, and the offset in the element. An
//     index has size 0;
//   in an instruction: the opcode, the result's register, and those of two inputs. A third input is
//     the result of the instruction before.
typedef struct {
  int loads;
  int instructions;
  int stores;
  int end;
} BytecodeRoutine;

// An axis has these words, and then two for each operand's stride in bytes.
enum { AXIS_EXTENT, AXIS_MULTIPLIER, AXIS_SHIFT, AXIS_STRIDES };

// A line is the terms of one output of a reduction, a line of a scan, or one point of a map.
typedef struct {
  int lines;
  int line_length;
  int run_length;   // the terms of one thread
  int lane_shift;   // a line has 2^lane_shift threads
  int width_shift;  // a group has registers for 2^width_shift threads
  int fields;
  int is_scan;
  int uniforms;  // the first word of the uniform registers, which end at `axes`
  int axes;      // the first word of the axes. Those of a line come first
  int axis_words;
  int end;
  int unused;  // for alignment
  BytecodeRoutine routines[ROUTINES];
  unsigned words[BYTECODE_WORDS];
} Bytecode;
