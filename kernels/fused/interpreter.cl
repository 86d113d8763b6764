// Runs any small map, reduction or scan from its bytecode, with the registers in local memory.
//
// Each thread of a line folds a run of its terms, and the threads then scan their totals, by Hillis
// and Steele's method. In a reduction the last thread has the result. In a scan each thread has
// folded the run before its own, and so has the state from which to go through its own.
//
// operate() is generated, and is large. So every routine goes through one call of run_routine().
//
// Constants: GROUP_SIZE, REGISTER_CELLS.

#ifdef OPERANDS_IN_MEMORY
#define BYTECODE GLOBAL const Bytecode*
#define BYTECODE_PARAMETER BYTECODE p
#define READ_BYTECODE
#else
#define BYTECODE const Bytecode*
#define BYTECODE_PARAMETER const Bytecode bytecode
#define READ_BYTECODE BYTECODE p = &bytecode
#endif

enum { LOADS_IN_FLIGHT = 4 };

typedef struct {
  LOCAL u64* cells;
  int shift;
  int own;  // the thread's register r is cell own + (r << shift)
} Registers;

// An instruction, with cells for its registers.
typedef struct {
  int opcode;
  int result;
  int a;
  int b;
} Decoded;

FUNCTION int byte_of(unsigned word, int k) { return word >> 8 * k & 255; }

FUNCTION int cell_of(Registers registers, int r) {
  return r < UNIFORM_REGISTERS ? r : registers.own + (r << registers.shift);
}

FUNCTION LOCAL u64* register_at(Registers registers, int r) {
  return registers.cells + cell_of(registers, r);
}

FUNCTION u64 long_at(BYTECODE p, int word) {
  return join_words(p->words[word], p->words[word + 1]);
}

// The addresses that `count` loads or stores have at point n.
FUNCTION void find_addresses(BYTECODE p, Registers registers, const unsigned* transfers, int count,
                             int n, u64* addresses) {
  UNROLL for (int k = 0; k < count; ++k) {
    addresses[k] = registers.cells[byte_of(transfers[k], 0)] + byte_of(transfers[k], 3);
  }
  ROLLED for (int axis = p->axes; axis < p->end; axis += p->axis_words) {
    const unsigned extent = p->words[axis + AXIS_EXTENT];
    const int rest =
        quotient(n, extent, p->words[axis + AXIS_MULTIPLIER], p->words[axis + AXIS_SHIFT]);
    const unsigned steps = n - rest * extent;
    UNROLL for (int k = 0; k < count; ++k) {
      addresses[k] += steps * long_at(p, axis + AXIS_STRIDES + 2 * byte_of(transfers[k], 0));
    }
    n = rest;
  }
}

FUNCTION void load_inputs(BYTECODE p, Registers registers, int first, int end, int n) {
  ROLLED for (; first < end; first += LOADS_IN_FLIGHT) {
    unsigned loads[LOADS_IN_FLIGHT];
    u64 at[LOADS_IN_FLIGHT];
    UNROLL for (int k = 0; k < LOADS_IN_FLIGHT; ++k) loads[k] = p->words[min(first + k, end - 1)];
    find_addresses(p, registers, loads, LOADS_IN_FLIGHT, n, at);
    // Each size has its own variable, so that no load waits for another.
    u32 of_1[LOADS_IN_FLIGHT], of_2[LOADS_IN_FLIGHT], of_4[LOADS_IN_FLIGHT];
    u64 of_8[LOADS_IN_FLIGHT];
    UNROLL for (int k = 0; k < LOADS_IN_FLIGHT; ++k) {
      const int bytes = byte_of(loads[k], 2);
      of_1[k] = bytes == 1 ? *(GLOBAL const u8*)at[k] : 0;
      of_2[k] = bytes == 2 ? *(GLOBAL const u16*)at[k] : 0;
      of_4[k] = bytes == 4 ? *(GLOBAL const u32*)at[k] : 0;
      of_8[k] = bytes == 8 ? *(GLOBAL const u64*)at[k] : 0;
    }
    keep_loads_first();
    UNROLL for (int k = 0; k < LOADS_IN_FLIGHT; ++k) {
      *register_at(registers, byte_of(loads[k], 1)) =
          byte_of(loads[k], 2) == 0 ? at[k] : of_1[k] | of_2[k] | of_4[k] | of_8[k];
    }
  }
}

FUNCTION void store_output(BYTECODE p, Registers registers, unsigned store, int n) {
  u64 at;
  find_addresses(p, registers, &store, 1, n, &at);
  const u64 value = *register_at(registers, byte_of(store, 1));
  const int bytes = byte_of(store, 2);
  if (bytes == 1) *(GLOBAL u8*)at = (u8)value;
  if (bytes == 2) *(GLOBAL u16*)at = (u16)value;
  if (bytes == 4) *(GLOBAL u32*)at = (u32)value;
  if (bytes == 8) *(GLOBAL u64*)at = value;
}

FUNCTION Decoded decoded(Registers registers, unsigned word) {
  const Decoded instruction = {
      byte_of(word, 0), registers.own + (byte_of(word, 1) << registers.shift),
      cell_of(registers, byte_of(word, 2)), cell_of(registers, byte_of(word, 3))};
  return instruction;
}

FUNCTION void run_routine(BYTECODE p, Registers registers, int number, int n) {
  const BytecodeRoutine routine = p->routines[number];
  load_inputs(p, registers, routine.loads, routine.instructions, n);
  u64 result = 0;
  // While an instruction waits for its inputs, the next is decoded and the one after is fetched.
  Decoded next = decoded(registers, p->words[routine.instructions]);
  unsigned fetched = p->words[routine.instructions + 1];
  ROLLED for (int k = routine.instructions; k < routine.stores; ++k) {
    const Decoded now = next;
    const u64 a = registers.cells[now.a];
    const u64 b = registers.cells[now.b];
    next = decoded(registers, fetched);
    fetched = p->words[k + 2];
    result = operate(now.opcode, a, b, result);
    registers.cells[now.result] = result;
  }
  ROLLED for (int k = routine.stores; k < routine.end; ++k) {
    store_output(p, registers, p->words[k], n);
  }
}

KERNEL(GROUP_SIZE)
void interpret(FIRST_GROUP BYTECODE_PARAMETER, MEMORY_PARAMETERS) {
  READ_BYTECODE;
  LOCAL_ARRAY u64 cells[UNIFORM_REGISTERS + REGISTER_CELLS];
  const int thread = thread_id();
  ROLLED for (int r = thread; p->uniforms + 2 * r < p->axes; r += GROUP_SIZE) {
    cells[r] = long_at(p, p->uniforms + 2 * r) + MEMORY_OF(r);
  }
  wait_for_previous_kernel();

  const int width = 1 << p->width_shift;
  const Registers registers = {cells, p->width_shift,
                               UNIFORM_REGISTERS - UNIFORM_REGISTERS * width + thread};
  const int lanes = 1 << p->lane_shift;
  const int lane = thread & (lanes - 1);
  const int line = (int)group_id() * (width >> p->lane_shift) + (thread >> p->lane_shift);
  const bool is_active = thread < width && line < p->lines;

  // The passes: the identity, a thread's run, one for each doubling of the distance, and the last.
  const int last_pass = 2 + p->lane_shift;
  ROLLED for (int pass = p->fields > 0 ? 0 : last_pass; pass <= last_pass; ++pass) {
    const int distance = pass < 2 ? lanes : 1 << (pass - 2);
    const bool combines = is_active && lane >= distance;
    group_barrier();
    ROLLED for (int k = 0; combines && k < p->fields; ++k) {
      *register_at(registers, UNIFORM_REGISTERS + p->fields + k) =
          *(register_at(registers, UNIFORM_REGISTERS + k) - distance);
    }
    // A scan may write over terms that another thread has read.
    group_barrier_with_global();

    const bool scans = p->is_scan && pass == last_pass;
    const bool has_terms = pass == 1 || scans;
    const int first = has_terms ? (lane - (p->is_scan && !scans ? 1 : 0)) * p->run_length : 0;
    const int number = has_terms           ? TERM_ROUTINE
                       : pass == 0         ? IDENTITY_ROUTINE
                       : pass == last_pass ? FINISH_ROUTINE
                                           : COMBINE_ROUTINE;
    const int terms = first < 0 ? 0 : min(p->run_length, p->line_length - first);
    const bool runs_once = pass == 0 || (pass == last_pass ? lane == lanes - 1 : combines);
    const int calls = !is_active ? 0 : scans ? 2 * terms : has_terms ? terms : runs_once ? 1 : 0;
    ROLLED for (int k = 0; k < calls; ++k) {
      run_routine(p, registers, scans && k % 2 == 1 ? FINISH_ROUTINE : number,
                  line * max(p->line_length, 1) + first + (scans ? k / 2 : k));
    }
  }
}
