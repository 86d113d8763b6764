// Any pass of any pooling or convolution, with a thread for each element that is written, or a
// group for each weight.
//
// Constants: GROUP_SIZE.

FUNCTION Index take_digit(Index* number, Index base) {
  const Index digit = *number % base;
  *number /= base;
  return digit;
}

// The taps of one output that meet the image, and where its tap 0 lies.
typedef struct {
  Index start;
  Index first;
  Index end;
} Taps;

FUNCTION Index taps_before(Direction direction, Index start, Index place) {
  return place <= start ? 0 : min(direction.taps, (place - start - 1) / direction.dilation + 1);
}

FUNCTION Taps taps_of(Direction direction, Index output) {
  Taps taps;
  taps.start = output * direction.stride - direction.padding;
  taps.first = taps_before(direction, taps.start, 0);
  taps.end = taps_before(direction, taps.start, direction.inputs);
  return taps;
}

FUNCTION Value divisor_along(Direction direction, Taps taps, bool counts_padding) {
  return (Value)(counts_padding
                     ? min(direction.taps, direction.inputs + direction.padding - taps.start)
                     : taps.end - taps.first);
}

typedef struct {
  Index n, c, h, w;
} Point;

FUNCTION Point point_of(Index number, Index channels, Index rows, Index columns,
                        bool channels_first) {
  Point at;
  at.c = channels_first ? take_digit(&number, channels) : 0;
  at.w = take_digit(&number, columns);
  at.h = take_digit(&number, rows);
  if (!channels_first) at.c = take_digit(&number, channels);
  at.n = number;
  return at;
}

FUNCTION Index offset_of(ImagePlace place, Point at) {
  return place.offset + at.n * place.image + at.c * place.channel + at.h * place.row +
         at.w * place.column;
}

FUNCTION Value divisor_of(DirectArguments a, Taps down, Taps across) {
  return divisor_along(a.down, down, a.counts_padding) *
         divisor_along(a.across, across, a.counts_padding);
}

// Where `y` is null, a max writes only its indices.
KERNEL(GROUP_SIZE)
void fold_windows(FIRST_GROUP DirectArguments a, GLOBAL const char* x, GLOBAL const char* weights,
                  GLOBAL const char* bias, GLOBAL char* y, GLOBAL char* indices) {
  const Point at =
      point_of((Index)group_id() * GROUP_SIZE + thread_id(), a.groups * a.group_outputs,
               a.down.outputs, a.across.outputs, a.channels_first);
  if (at.n >= a.images) return;
  const int fold = (int)a.fold;
  const Taps down = taps_of(a.down, at.h);
  const Taps across = taps_of(a.across, at.w);
  const Index first_input = at.c / a.group_outputs * a.group_inputs;
  const bool meets_padding =
      fold == FOLD_WEIGHTED_SUM &&
      (down.end - down.first) * (across.end - across.first) < a.down.taps * a.across.taps;
  Value result = bias ? load_at(bias, a.bias, BIAS_POLICY, 0, at.c, 0, 0) : fold_identity(fold);
  Index place = (down.start + down.first * a.down.dilation) * a.across.inputs + across.start +
                across.first * a.across.dilation;
  for (Index member = 0; member < a.group_inputs; ++member) {
    for (Index i = down.first; i < down.end; ++i) {
      const Index h = down.start + i * a.down.dilation;
      Value row = 0;
      UNROLL_A_LITTLE for (Index j = across.first; j < across.end; ++j) {
        const Index w = across.start + j * a.across.dilation;
        const Value value = load_at(x, a.x, X_POLICY, at.n, first_input + member, h, w);
        if (fold == FOLD_WEIGHTED_SUM) {
          row += value * load_at(weights, a.weights, WEIGHTS_POLICY, at.c, member, i, j);
        } else if (fold == FOLD_AVERAGE) {
          row += value;
        } else if (replaces(value, result)) {
          result = value;
          place = h * a.across.inputs + w;
        }
      }
      if (fold != FOLD_MAX) result += row;
    }
    // A convolution's padding is zeros, which make NaN of a weight that is not finite.
    ROLLED for (Index i = 0; meets_padding && i < a.down.taps; ++i) {
      ROLLED for (Index j = 0; j < a.across.taps; ++j) {
        if (i < down.first || i >= down.end || j < across.first || j >= across.end)
          result += 0 * load_at(weights, a.weights, WEIGHTS_POLICY, at.c, member, i, j);
      }
    }
  }
  if (fold == FOLD_AVERAGE) result /= divisor_of(a, down, across);
  if (y) store_element(result, (GLOBAL Element*)(y + offset_of(a.y, at)), Y_POLICY);
  if (indices) *(GLOBAL Index*)(indices + offset_of(a.indices, at)) = place;
}

// The outputs whose windows span an input. Its place in output 0's would be `start`.
FUNCTION Taps outputs_over(Direction direction, Index input) {
  Taps outputs;
  outputs.start = input + direction.padding;
  const Index past = outputs.start - (direction.taps - 1) * direction.dilation;
  outputs.first = past <= 0 ? 0 : (past - 1) / direction.stride + 1;
  outputs.end = min(direction.outputs, outputs.start / direction.stride + 1);
  return outputs;
}

// The tap of an output that reads the input, or -1 if the dilation steps over it.
FUNCTION Index tap_over(Direction direction, Taps outputs, Index output) {
  const Index distance = outputs.start - output * direction.stride;
  if (direction.dilation == 1) return distance;
  return distance % direction.dilation == 0 ? distance / direction.dilation : -1;
}

KERNEL(GROUP_SIZE)
void gather_gradients(FIRST_GROUP DirectArguments a, GLOBAL char* x, GLOBAL const char* weights,
                      GLOBAL const char* bias, GLOBAL const char* y, GLOBAL const char* indices) {
  const Point at = point_of((Index)group_id() * GROUP_SIZE + thread_id(), a.groups * a.group_inputs,
                            a.down.inputs, a.across.inputs, a.channels_first);
  if (at.n >= a.images) return;
  const Taps down = outputs_over(a.down, at.h);
  const Taps across = outputs_over(a.across, at.w);
  const Index first_output = at.c / a.group_inputs * a.group_outputs;
  const Index member = at.c % a.group_inputs;
  Value sum = bias ? load_at(bias, a.bias, BIAS_POLICY, 0, at.c, 0, 0) : 0;
  Point from = at;
  for (from.c = first_output; from.c < first_output + a.group_outputs; ++from.c) {
    for (from.h = down.first; from.h < down.end; ++from.h) {
      const Index i = tap_over(a.down, down, from.h);
      for (from.w = across.first; i >= 0 && from.w < across.end; ++from.w) {
        const Index j = tap_over(a.across, across, from.w);
        if (j < 0) continue;
        const Value gradient = load_at(y, a.y, Y_POLICY, from.n, from.c, from.h, from.w);
        if (a.fold == FOLD_WEIGHTED_SUM) {
          sum += gradient * load_at(weights, a.weights, WEIGHTS_POLICY, from.c, member, i, j);
        } else if (a.fold == FOLD_AVERAGE) {
          sum += gradient / divisor_of(a, taps_of(a.down, from.h), taps_of(a.across, from.w));
        } else if (*(GLOBAL const Index*)(indices + offset_of(a.indices, from)) ==
                   at.h * a.across.inputs + at.w) {
          sum += gradient;
        }
      }
    }
  }
  store_element(sum, (GLOBAL Element*)(x + offset_of(a.x, at)), X_POLICY);
}

KERNEL(GROUP_SIZE)
void sum_weight_gradients(FIRST_GROUP DirectArguments a, GLOBAL const char* x, GLOBAL char* weights,
                          GLOBAL const char* y) {
  LOCAL_ARRAY Value sums[GROUP_SIZE];
  const Point tap = point_of(group_id(), a.group_inputs, a.down.taps, a.across.taps, false);
  const Index c = tap.n / a.group_outputs * a.group_inputs + tap.c;
  Value sum = 0;
  for (Index k = thread_id(); k < a.images * a.down.outputs * a.across.outputs; k += GROUP_SIZE) {
    const Point at = point_of(k, 1, a.down.outputs, a.across.outputs, false);
    const Index h = at.h * a.down.stride + tap.h * a.down.dilation - a.down.padding;
    const Index w = at.w * a.across.stride + tap.w * a.across.dilation - a.across.padding;
    if (h >= 0 && h < a.down.inputs && w >= 0 && w < a.across.inputs) {
      sum += load_at(x, a.x, X_POLICY, at.n, c, h, w) *
             load_at(y, a.y, Y_POLICY, at.n, tap.n, at.h, at.w);
    }
  }
  sums[thread_id()] = sum;
  group_barrier();
  if (thread_id() == 0) {
    for (int k = 1; k < GROUP_SIZE; ++k) sum += sums[k];
    store_element(sum, (GLOBAL Element*)(weights + offset_of(a.weights, tap)), WEIGHTS_POLICY);
  }
}
