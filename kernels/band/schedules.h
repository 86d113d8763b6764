// How the band solves' kernels share out their work. The host compiles this file too.

// The values of a relation in partition.cl: two equations of five, and a size.
enum { RELATION_VALUES = 11 };

// One level of a partition. Places in scratch are counted in values.
typedef struct {
  Index nodes;      // of a system: chunks of rows, or the relations of the level below
  Index node_rows;  // the rows that each stands for
  Index node_bits;  // a group has 2^node_bits nodes of each of its systems: a segment
  Index segments;
  Index blocks;    // the groups that share out the systems
  Index below_at;  // the relations that are its nodes
  Index above_at;  // those of its segments
  Index call;      // a number that marks scratch if some system is in doubt
} PartitionLevel;

// A task has `teams` members, or runs of `sides` right sides of them. Groups take tasks in turn.
typedef struct {
  Index sides;
  Index runs;  // of sides, in a member
  Index teams;
  Index groups;
  Index call;  // if not 0, only the systems that this call's partition left in doubt are solved
} Elimination;

// Scratch begins with the mark of PartitionLevel::call.
enum { BAND_SCRATCH_HEADER = 256 };
