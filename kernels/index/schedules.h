// What the host passes to the kernels of counts and scatters. The host compiles this file too.

// A group counts in local memory if there are at most this many bins.
enum { LOCAL_BINS = 8000 };

// A group takes `span` places. The reals are those of Edges, as words.
typedef struct {
  Index size;
  Index span;
  Index bins;
  unsigned first[2];
  unsigned scale[2];
  unsigned margin[2];
} CountSchedule;

// A row has `chunks` of VECTOR elements.
typedef struct {
  Index rows;
  Index chunks;
  Index multiplier;  // these two divide by `chunks`
  Index shift;
  Index key_limit;
  Index start;  // these three are the target's, in bytes
  Index key_stride;
  Index stride;
  Index partials;  // where this launch's input starts in scratch, and where its output does
  Index next_partials;
} ScatterSchedule;
