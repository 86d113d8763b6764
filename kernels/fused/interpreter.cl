// Runs any small map, reduction, scan or row program from its bytecode, with the registers in local
// memory.
//
// Each thread of a line folds a run of its terms, and the threads then scan their totals, by Hillis
// and Steele's method. The last thread then has the line's total. Each thread can also go through
// its run again from the total of those before it, and so has every prefix. The host lists these
// phases, and the group waits at a barrier between them.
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

FUNCTION bool has(int set, int k) { return (set >> k & 1) != 0; }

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

// At point n. It stores only the outputs that have a bit in `outputs`.
FUNCTION void run_routine(BYTECODE p, Registers registers, int number, int n, int outputs) {
  const int first = p->words[ROUTINE_WORDS * number + ROUTINE_INSTRUCTIONS];
  const int stores = p->words[ROUTINE_WORDS * number + ROUTINE_STORES];
  const int end = p->words[ROUTINE_WORDS * number + ROUTINE_END];
  load_inputs(p, registers, p->words[ROUTINE_WORDS * number + ROUTINE_LOADS], first, n);
  u64 result = 0;
  // While an instruction waits for its inputs, the next is decoded and the one after is fetched.
  Decoded next = decoded(registers, p->words[first]);
  unsigned fetched = p->words[first + 1];
  ROLLED for (int k = first; k < stores; ++k) {
    const Decoded now = next;
    const u64 a = registers.cells[now.a];
    const u64 b = registers.cells[now.b];
    next = decoded(registers, fetched);
    fetched = p->words[k + 2];
    result = operate(now.opcode, a, b, result);
    registers.cells[now.result] = result;
  }
  ROLLED for (int k = stores; k < end; ++k) {
    if (has(outputs, byte_of(p->words[k], 0))) store_output(p, registers, p->words[k], n);
  }
}

RESIDENT_KERNEL(GROUP_SIZE, 2)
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
  const int first = lane * p->run_length;
  const int terms = min(p->run_length, p->line_length - first);

  ROLLED for (int phase = p->phases; phase < p->uniforms; ++phase) {
    const unsigned word = p->words[phase];
    const int kind = byte_of(word, 0);
    const int source = kind >= FROM_EARLIER     ? lane - (1 << (kind - FROM_EARLIER))
                       : kind == FROM_LAST_LANE ? lanes - 1
                                                : lane;
    const bool takes_part = is_active && (kind == IN_LAST_LANE     ? lane == lanes - 1
                                          : kind == FROM_LAST_LANE ? lane != lanes - 1
                                                                   : source >= 0);
    const int from = UNIFORM_REGISTERS + (kind < FROM_LAST_LANE ? p->fields : 0);
    const int to = UNIFORM_REGISTERS + (kind >= FROM_EARLIER ? p->fields : 0);
    group_barrier();
    ROLLED for (int k = 0; takes_part && word >> 16 >> k != 0; ++k) {
      if (has(word >> 16, k))
        *register_at(registers, to + k) = register_at(registers, from + k)[source - lane];
    }
    // An output may be written over an input that other threads have read.
    group_barrier_with_global();

    const bool has_terms = kind == AT_EACH_TERM;
    const int calls = !takes_part ? 0 : has_terms ? terms : 1;
    const int start = line * max(p->line_length, 1) + (has_terms ? first : 0);
    ROLLED for (int k = 0; k < calls; ++k) {
      run_routine(p, registers, byte_of(word, 1), start + k,
                  has_terms ? ~p->per_line : p->per_line);
    }
  }
}
