// Tridiagonal systems, by a QR factorisation whose columns are in nested dissection order.
//
// Rows s to e - 1 hold the unknowns x[s - 1] to x[e]. All but the pair at each end occur in no
// other row, so they can be eliminated. That leaves a *relation*: two equations between the pairs.
// A thread does this for a chunk of ROWS rows in registers. Neighbouring relations share a pair,
// and eliminating it merges them, in a tree in local memory. Back substitution then runs down the
// tree.
//
// Rotations stand in for row exchanges. In this order of columns, partial pivoting lets the terms
// of the left pair grow exponentially, as for the well-conditioned diagonals (-1, -1, 1). A pivot
// that may be a rounded 0, or whose square is out of range, leaves its system to narrow.cl.
//
// A long system is cut into segments. A launch that REDUCES gives each one's relation to the next
// level, whose nodes are relations and not chunks (ROWS = 0). A later launch repeats its work, and
// substitutes the pairs that that level found.

enum {
  CHUNK = ROWS > 2 ? ROWS : 2,
  // Padding keeps accesses in bit-reversed order, and those by chunks, out of each other's banks.
  BANKS = 128 / sizeof(Value),
  PLANE = GROUP_SIZE + GROUP_SIZE / BANKS,
  PITCH = CHUNK | 1,
  TILE_VALUES = ACROSS ? 0 : GROUP_SIZE * PITCH,
  // While the tree needs the registers, each thread parks PARKED of its pivots' terms after the
  // slots.
  PARKING = RELATION_VALUES * PLANE,
  TREE_VALUES = PARKING + PARKED * GROUP_SIZE,
  LOCAL_VALUES = TILE_VALUES > TREE_VALUES ? TILE_VALUES : TREE_VALUES,
  // A relation's last value is the size of its first rows, or -1 if its system is in doubt.
  SIZE = RELATION_VALUES - 1,
  HAS_LEFT = 3 << LEFT,
  HAS_MIDDLE = 3 << MIDDLE,
  HAS_RIGHT = 3 << RIGHT,
  HAS_CONSTANT = 1 << CONSTANT,
};

// A thread's number with its bits in reverse. A group has at most 256 threads. Clang turns the
// plain loop into an instruction that Oclgrind lacks.
FUNCTION int reversed(int thread) {
  const unsigned byte = (unsigned)thread * (256 / GROUP_SIZE);
  return (int)(((byte * 0x802 & 0x22110) | (byte * 0x8020 & 0x88440)) * 0x10101 >> 16 & 0xFF);
}

// Nodes have their slots in bit-reversed order, so each level of the tree merges the upper half of
// the slots in use into the lower.
FUNCTION LOCAL Value* slot_in(LOCAL Value* planes, int slot) {
  return planes + slot + slot / BANKS;
}

// A relation's values are each equation's two pairs, and its constant.
FUNCTION int term_of(int value, int first_pair, int second_pair) {
  const int k = value % 5;
  return value / 5 * TERMS + (k < 2 ? first_pair + k : k < 4 ? second_pair + k - 2 : CONSTANT);
}

FUNCTION void read_relation(LOCAL const Value* slot, Value* equations, int first, int second) {
  UNROLL for (int k = 0; k < SIZE; ++k) equations[term_of(k, first, second)] = slot[k * PLANE];
}

FUNCTION void write_relation(LOCAL Value* slot, const Value* equations, int first, int second) {
  UNROLL for (int k = 0; k < SIZE; ++k) slot[k * PLANE] = equations[term_of(k, first, second)];
}

// The left slot gets the merged relation, and the right the equations of the pair between them.
FUNCTION void merge(LOCAL Value* left, LOCAL Value* right, Index rows) {
  Value equations[4 * TERMS];
  int filled[4];
  read_relation(left, equations, LEFT, MIDDLE);
  read_relation(right, equations + 2 * TERMS, MIDDLE, RIGHT);
  filled[0] = filled[1] = HAS_LEFT | HAS_MIDDLE | HAS_CONSTANT;
  filled[2] = filled[3] = HAS_MIDDLE | HAS_RIGHT | HAS_CONSTANT;
  const Real size = real_of(right[SIZE * PLANE]);
  const Real least = least_square(size, rows);
  const bool has_first = eliminate(equations, filled, 0, 4, MIDDLE, least);
  const bool has_second = eliminate(equations, filled, 1, 4, MIDDLE + 1, least);
  write_relation(right, equations, LEFT, RIGHT);
  right[SIZE * PLANE] = equations[MIDDLE + 1];
  write_relation(left, equations + 2 * TERMS, LEFT, RIGHT);
  if (!(has_first && has_second && size > 0)) left[SIZE * PLANE] = from_real(-1);
}

// Once solved, a slot begins with its two pairs. This solves the two halves of the left one.
FUNCTION void split(LOCAL Value* left, LOCAL Value* right) {
  Value first = right[4 * PLANE];
  Value second = right[9 * PLANE];
  UNROLL for (int k = 0; k < 4; ++k) {
    first = subtract_product(first, right[k * PLANE], left[k * PLANE]);
    second = subtract_product(second, right[(5 + k) * PLANE], left[k * PLANE]);
  }
  first = subtract_product(first, right[SIZE * PLANE], second);
  right[2 * PLANE] = left[2 * PLANE];
  right[3 * PLANE] = left[3 * PLANE];
  left[2 * PLANE] = right[0] = first;
  left[3 * PLANE] = right[PLANE] = second;
}

// Of a whole system, whose outermost unknowns do not exist. Gives whether it is beyond doubt.
FUNCTION bool solve_relation(LOCAL Value* slot, Index rows) {
  Value equations[2 * TERMS];
  int filled[2];
  read_relation(slot, equations, LEFT, RIGHT);
  filled[0] = filled[1] = 2 << LEFT | 1 << RIGHT | HAS_CONSTANT;
  const Real size = real_of(slot[SIZE * PLANE]);
  const Real least = least_square(size, rows);
  const bool has_first = eliminate(equations, filled, 0, 2, LEFT + 1, least);
  const bool has_last = eliminate(equations, filled, 1, 2, RIGHT, least);
  const Value last = equations[TERMS + CONSTANT];
  slot[0] = slot[3 * PLANE] = zero();
  slot[PLANE] = subtract_product(equations[CONSTANT], equations[RIGHT], last);
  slot[2 * PLANE] = last;
  return has_first && has_last && size > 0;
}

// `chunk` has the three diagonals and b, of which the first `count` rows exist. `pivots` gets five
// terms for each unknown between the pairs.
FUNCTION void reduce_chunk(Value* chunk, int count, Value* pivots, LOCAL Value* slot) {
  const Value* const lower = chunk;
  Value* const diagonal = chunk + CHUNK;
  const Value* const upper = chunk + 2 * CHUNK;
  const Value* const b = chunk + 3 * CHUNK;
  // The smallest row's size, so that one large row does not put the others' pivots in doubt.
  Real size = MOST_MODERATE;
  UNROLL for (int i = 0; i < CHUNK; ++i) {
    const Real own = largest_part(lower[i]) + largest_part(diagonal[i]) + largest_part(upper[i]);
    size = i < count && own < size ? own : size;
    if (i >= count) diagonal[i] = from_real(size);
  }
  const Real least = least_square(size, CHUNK);
  bool is_sound = size > 0;
  Value equations[3 * TERMS];
  Value* const second = equations + TERMS;
  Value* const third = equations + 2 * TERMS;
  equations[LEFT] = lower[0], equations[LEFT + 1] = diagonal[0];
  equations[MIDDLE] = upper[0], equations[MIDDLE + 1] = zero(), equations[CONSTANT] = b[0];
  second[LEFT] = zero(), second[LEFT + 1] = lower[1];
  second[MIDDLE] = diagonal[1], second[MIDDLE + 1] = upper[1], second[CONSTANT] = b[1];
  UNROLL for (int i = 2; i < CHUNK; ++i) {
    third[MIDDLE] = lower[i], third[MIDDLE + 1] = diagonal[i];
    third[RIGHT] = upper[i], third[CONSTANT] = b[i];
    int filled[3];
    filled[0] = filled[1] = HAS_LEFT | HAS_MIDDLE | HAS_CONSTANT;
    filled[2] = HAS_MIDDLE | 1 << RIGHT | HAS_CONSTANT;
    is_sound &= eliminate(equations, filled, 0, 3, MIDDLE, least);
    second[RIGHT] = zero();
    UNROLL for (int k = 0; k < 5; ++k) pivots[5 * (i - 2) + k] =
        equations[term_of(k, LEFT, MIDDLE + 1)];
    UNROLL for (int k = 0; k < SIZE; ++k) equations[term_of(k, LEFT, MIDDLE)] =
        second[term_of(k, LEFT, MIDDLE + 1)];
  }
  write_relation(slot, equations, LEFT, MIDDLE);
  slot[SIZE * PLANE] = from_real(is_sound ? size : -1);
}

// `x` has room for the chunk's unknowns and the next one.
FUNCTION void solve_chunk(LOCAL const Value* slot, const Value* pivots, Value* x) {
  const Value before = slot[0];
  x[0] = slot[PLANE], x[CHUNK - 1] = slot[2 * PLANE], x[CHUNK] = slot[3 * PLANE];
  UNROLL for (int i = CHUNK - 2; i > 0; --i) {
    const Value* const terms = pivots + 5 * (i - 1);
    const Value outer =
        subtract_product(subtract_product(terms[4], terms[0], before), terms[1], x[0]);
    x[i] = subtract_product(subtract_product(outer, terms[3], x[i + 2]), terms[2], x[i + 1]);
  }
}

// The place in a tile of the group's element `k`.
FUNCTION int in_tile(int k) { return PITCH == CHUNK ? k : k + (int)((unsigned)k / CHUNK); }

// Scratch has a plane for each value of a level's relations.
FUNCTION Index relation_index(Index system, Index systems, Index node, Index nodes) {
  return ACROSS ? node * systems + system : system * nodes + node;
}

RESIDENT_KERNEL(GROUP_SIZE, OCCUPANCY)
void solve_partition(FIRST_GROUP BandSystems systems, PartitionLevel level, BAND_MEMORIES,
                     GLOBAL char* scratch) {
  LOCAL_ARRAY Value planes[LOCAL_VALUES];
  GLOBAL Value* const relations = (GLOBAL Value*)(scratch + BAND_SCRATCH_HEADER);
  const int thread = thread_id();
  const int bits = (int)level.node_bits;
  const int width = 1 << bits;
  const int roots = GROUP_SIZE >> bits;
  // Neighbouring threads take neighbouring memory: other systems if ACROSS, else other rows.
  const unsigned inner = (unsigned)(ACROSS ? level.blocks : level.segments);
  const Index segment = ACROSS ? group_id() / inner : group_id() % inner;
  const Index block = ACROSS ? group_id() % inner : group_id() / inner;
  const Index system = block * roots + (ACROSS ? thread & (roots - 1) : thread >> bits);
  const int node = (ACROSS ? reversed(thread) : thread) & (width - 1);
  LOCAL Value* const own = slot_in(planes, ACROSS ? thread : reversed(thread));
  const Index first_node = segment << bits;
  const int nodes = (int)(level.nodes - first_node < width ? level.nodes - first_node : width);
  const bool exists = system < systems.members;
  Index at[BAND_OPERANDS];
  locate(systems, exists ? system : 0, 0, at);

  // A thread moves the segment's rows first, first + gap and so on.
  const Index top = first_node * CHUNK;
  const Index rest = exists ? systems.n - top : 0;
  const int rows = (int)(rest < GROUP_SIZE * CHUNK + 1 ? rest : GROUP_SIZE * CHUNK + 1);
  const int first = ACROSS ? node * CHUNK : node;
  const int gap = ACROSS ? 1 : width;
  const int first_in_tile = (thread - node) * CHUNK + node;
  GLOBAL Value* const given =
      relations + level.below_at +
      relation_index(system, systems.members, first_node + node, level.nodes);
  const Index given_plane = systems.members * level.nodes;
  Value pivots[5 * CHUNK];
  if (ROWS > 0) {
    Value chunk[4 * CHUNK];
    UNROLL for (int k = 0; k < 4; ++k) {
      const BandOperand operand = systems.operands[k];
      GLOBAL const char* from = k == BAND_LOWER   ? lower
                                : k == BAND_MAIN  ? diagonal
                                : k == BAND_UPPER ? upper
                                                  : b;
      from += at[k] + (top + first) * operand.step + (k == BAND_B ? 0 : operand.across);
      const int end = k == BAND_LOWER   ? (systems.below > 0 ? rows : 0)
                      : k == BAND_UPPER ? (systems.above > 0 ? rows - 1 : 0)
                                        : rows;
      UNROLL for (int i = 0; i < CHUNK; ++i) {
        const bool is_corner = k == BAND_LOWER && i == 0 && top + first == 0;
        chunk[k * CHUNK + i] = first + i * gap < end && !is_corner ? value_at(from, k) : zero();
        from += gap * operand.step;
      }
    }
    if (!ACROSS) {
      UNROLL for (int k = 0; k < 4; ++k) {
        UNROLL for (int i = 0; i < CHUNK; ++i) planes[in_tile(first_in_tile + i * gap)] =
            chunk[k * CHUNK + i];
        group_barrier();
        UNROLL for (int i = 0; i < CHUNK; ++i) chunk[k * CHUNK + i] = planes[thread * PITCH + i];
        group_barrier();
      }
    }
    reduce_chunk(chunk, rows - node * CHUNK, pivots, own);
    UNROLL for (int k = 0; k < PARKED; ++k) planes[PARKING + k * GROUP_SIZE + thread] = pivots[k];
  } else {
    UNROLL for (int k = 0; k < RELATION_VALUES; ++k) own[k * PLANE] =
        exists && node < nodes ? given[k * given_plane] : zero();
  }
  group_barrier();

  // At each level, thread t merges slot t with the slot `pairs` further, if that has a node.
  LOCAL Value* const left = slot_in(planes, thread);
  const int left_node = reversed(thread) & (width - 1);
  ROLLED for (int step = 1, pairs = GROUP_SIZE / 2; step < width; step *= 2, pairs /= 2) {
    if (thread < pairs && left_node + step < nodes)
      merge(left, slot_in(planes, thread + pairs), 2 * step * level.node_rows);
    group_barrier();
  }
  if (node == 0 && exists) {
    GLOBAL Value* const root = relations + level.above_at +
                               relation_index(system, systems.members, segment, level.segments);
    const Index plane = systems.members * level.segments;
    if (REDUCES) {
      UNROLL for (int k = 0; k < RELATION_VALUES; ++k) root[k * plane] = own[k * PLANE];
    } else if (level.segments > 1) {
      UNROLL for (int k = 0; k < 4; ++k) own[k * PLANE] = root[k * plane];
    } else {
      const bool is_sound = solve_relation(own, systems.n);
      status[at[BAND_STATUS]] = is_sound ? 0 : 1;
      if (!is_sound) *(GLOBAL Index*)scratch = level.call;
    }
  }
  if (!REDUCES) {
    group_barrier();
    ROLLED for (int step = width / 2, pairs = roots; step > 0; step /= 2, pairs *= 2) {
      if (thread < pairs && left_node + step < nodes) split(left, slot_in(planes, thread + pairs));
      group_barrier();
    }
    if (ROWS > 0) {
      Value solution[CHUNK + 1];
      UNROLL for (int k = 0; k < PARKED; ++k) pivots[k] = planes[PARKING + k * GROUP_SIZE + thread];
      solve_chunk(own, pivots, solution);
      if (!ACROSS) {
        group_barrier();
        UNROLL for (int i = 0; i < CHUNK; ++i) planes[thread * PITCH + i] = solution[i];
        group_barrier();
        UNROLL for (int i = 0; i < CHUNK; ++i) solution[i] =
            planes[in_tile(first_in_tile + i * gap)];
      }
      const Index step = systems.operands[BAND_X].step;
      GLOBAL char* to = x + at[BAND_X] + (top + first) * step;
      UNROLL for (int i = 0; i < CHUNK; ++i) {
        if (first + i * gap < rows) set_solution(to, solution[i]);
        to += gap * step;
      }
    } else if (exists && node < nodes) {
      UNROLL for (int k = 0; k < 4; ++k) given[k * given_plane] = own[k * PLANE];
    }
  }
}
