// What the host passes to interpreter.cl. The host compiles this file too.
//
// A register has 64 bits. A signed integer is extended by its sign, and all else by zeros. The
// first UNIFORM_REGISTERS are the same for all threads: the operands' starts, then the scalars,
// then the constants. Each thread has its own of the others. Those begin with the fields of its
// state, and then of its copy of an earlier thread's.

enum { UNIFORM_REGISTERS = 128, BYTECODE_WORDS = 960 };

// A routine is four words, which say where its parts start and where it ends. From the lowest, the
// bytes of a word of those parts are:
//   in a load or a store: the operand, the register, the size, and the offset in the element. An
//     index has size 0;
//   in an instruction: the opcode, the result's register, and those of two inputs. A third input is
//     the result of the instruction before.
enum { ROUTINE_LOADS, ROUTINE_INSTRUCTIONS, ROUTINE_STORES, ROUTINE_END, ROUTINE_WORDS };

// A phase copies some fields, and then runs a routine. Its word has a byte for the kind, one for
// the routine's number, and two with a bit for each of those fields.
enum {
  IN_EVERY_LANE,
  AT_EACH_TERM,    // first copies the earlier state to the thread's own
  IN_LAST_LANE,    // likewise
  FROM_LAST_LANE,  // copies that lane's state to the thread's own
  FROM_EARLIER,    // plus k: copies the state of the lane 2^k before, if any, as the earlier state
};

// An axis has these words, and then two for each operand's stride in bytes.
enum { AXIS_EXTENT, AXIS_MULTIPLIER, AXIS_SHIFT, AXIS_STRIDES };

// A line is the terms of one output of a reduction, a line of a scan, a row, or one point of a map.
// `words` holds the routines, their parts, the phases, the uniform registers, and the axes, of
// which those of a line come first.
typedef struct {
  int lines;
  int line_length;
  int run_length;   // the terms of one thread
  int lane_shift;   // a line has 2^lane_shift threads
  int width_shift;  // a group has registers for 2^width_shift threads
  int fields;
  int per_line;  // a bit for each output that does not move along a line. The last lane stores it
  int phases;
  int uniforms;
  int axes;
  int axis_words;
  int end;
  unsigned words[BYTECODE_WORDS];
} Bytecode;
