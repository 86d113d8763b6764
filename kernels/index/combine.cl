// Combines rows with the target, in the order of their sorted keys and with no atomic operation.
//
// A thread has one chunk of each row in a span of SPAN keys. It combines each run of equal keys
// that starts in its span with the target, so no two threads meet. The rest of a run that started
// earlier becomes the span's *partial* row. The partials are again rows whose equal keys are
// neighbours, and the next launch scatters them likewise. So a run of any length is cut at places
// that depend only on the keys, and takes log(length) / log(SPAN) launches.
//
// Constants: GROUP_SIZE, BATCH, SPAN.

// VECTOR terms.
typedef struct {
  unsigned words[8];
} Terms;

FUNCTION void widen_target(const unsigned* chunk, Terms* terms) {
  UNROLL for (int e = 0; e < VECTOR; ++e) {
    unsigned element[4];
    take_element(chunk, value_bytes(0), e, element);
    widen(element, terms->words + e * term_words());
  }
}

FUNCTION void widen_values(Operands p, const Chunks* chunks, Terms* terms) {
  UNROLL for (int e = 0; e < VECTOR; ++e) {
    const Elements values = values_in(p, chunks, e);
    widen(value_of(&values, 0), terms->words + e * term_words());
  }
}

FUNCTION void store_terms(ScatterSchedule s, GLOBAL char* to, const Terms* terms) {
  unsigned chunk[4];
  UNROLL for (int e = 0; e < VECTOR; ++e) {
    unsigned element[4];
    narrow(terms->words + e * term_words(), element);
    put_element(chunk, value_bytes(0), e, element);
  }
  store_target(s, to, chunk);
}

// The partials' keys come first, with 8 bytes for each, and their terms start at a multiple of 16.
FUNCTION void move_partial(ScatterSchedule s, GLOBAL char* partials, Coordinate rows,
                           Coordinate row, Coordinate chunk, Terms* terms, bool stores) {
  const int bytes = 4 * VECTOR * term_words();
  GLOBAL char* const at = partials + (Index)(rows + 1) / 2 * 16 + (row * s.chunks + chunk) * bytes;
  UNROLL for (int done = 0; done < bytes; done += 16) {
    if (stores) store_plainly(at + done, min(bytes, 16), terms->words + done / 4);
    if (!stores) load_plainly(at + done, min(bytes, 16), terms->words + done / 4);
  }
}

FUNCTION void combine_span(Operands p, const Memory* memories, ScatterSchedule s,
                           GLOBAL const char* keys, GLOBAL const char* order, GLOBAL char* target,
                           GLOBAL char* scratch, Coordinate n, bool has_partials) {
  const Coordinate rows = (Coordinate)s.rows;
  const Coordinate spans = (rows + SPAN - 1) / SPAN;
  const Coordinate span = row_of_chunk(s, n);
  const Coordinate chunk = n - span * (Coordinate)s.chunks;
  if (span >= spans) return;
  const Coordinate first = span * SPAN;
  const Coordinate end = lesser(first + SPAN, rows);

  // A batch's keys and rows are loaded one step ahead of its values.
  u64 next_keys[BATCH];
  Coordinate next_rows[BATCH];
  UNROLL for (int c = 0; c < BATCH; ++c) {
    next_keys[c] = key_at(s, keys, first + c, end);
    next_rows[c] = has_partials ? 0 : row_at(order, first + c, end);
  }
  u64 key = span > 0 ? key_at(s, keys, first - 1, end) : no_key(s);
  const u64 continued = next_keys[0] == key ? key : no_key(s);
  bool has_started_run = false;
  Terms total = {{0}};
  Terms partial = total;
  ROLLED for (Coordinate step = first; step < end; step += BATCH) {
    u64 own[BATCH];
    Chunks chunks[BATCH];
    Terms terms[BATCH];
    unsigned old[BATCH][4];
    UNROLL for (int c = 0; c < BATCH; ++c) {
      own[c] = next_keys[c];
      const Coordinate place = (next_rows[c] * (Coordinate)s.chunks + chunk) * VECTOR;
      next_keys[c] = key_at(s, keys, step + BATCH + c, end);
      if (!has_partials) next_rows[c] = row_at(order, step + BATCH + c, end);
      if (own[c] == no_key(s)) continue;
      if (has_partials) {
        move_partial(s, scratch + s.partials, rows, step + c, chunk, &terms[c], false);
      } else {
        load_places(p, memories, place, VECTOR, &chunks[c]);
      }
      if (own[c] != (c > 0 ? own[max(c - 1, 0)] : key))
        load_target(s, chunk_of_target(s, target, own[c], chunk), old[c]);
    }
    UNROLL for (int c = 0; c < BATCH; ++c) {
      if (own[c] == no_key(s)) continue;
      if (own[c] != key) {
        if (has_started_run) store_terms(s, chunk_of_target(s, target, key, chunk), &total);
        if (!has_started_run) partial = total;
        has_started_run = true;
        key = own[c];
        widen_target(old[c], &total);
      }
      if (!has_partials) widen_values(p, &chunks[c], &terms[c]);
      UNROLL for (int e = 0; e < VECTOR; ++e) {
        combine_terms(total.words + e * term_words(), terms[c].words + e * term_words());
      }
      if (c == 0 && step == first && !has_started_run) total = terms[c];
    }
  }
  if (has_started_run) store_terms(s, chunk_of_target(s, target, key, chunk), &total);
  if (!has_started_run) partial = total;
  if (spans == 1) return;

  GLOBAL char* const partials = scratch + s.next_partials;
  const unsigned key_words[2] = {(unsigned)continued, (unsigned)(continued >> 32)};
  if (chunk == 0) store_plainly(partials + (Index)span * KEY_BYTES, KEY_BYTES, key_words);
  if (continued != no_key(s)) move_partial(s, partials, spans, span, chunk, &partial, true);
}

KERNEL(GROUP_SIZE)
void combine_rows(FIRST_GROUP SCATTER_PARAMETERS) {
  BEGIN_PROLOGUE;
  wait_for_previous_kernel();
  combine_span(p, memories, s, keys, order, target, scratch,
               (Coordinate)group_id() * GROUP_SIZE + thread_id(), false);
}

KERNEL(GROUP_SIZE)
void combine_partials(FIRST_GROUP SCATTER_PARAMETERS) {
  BEGIN_PROLOGUE;
  let_next_kernel_start();
  wait_for_previous_kernel();
  combine_span(p, memories, s, scratch + s.partials, order, target, scratch,
               (Coordinate)group_id() * GROUP_SIZE + thread_id(), true);
}
