// Any pooling or convolution, with a thread for each output.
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

KERNEL(GROUP_SIZE)
void fold_windows(FIRST_GROUP DirectArguments a, GLOBAL const char* x, GLOBAL const char* weights,
                  GLOBAL const char* bias, GLOBAL char* y) {
  Index n = (Index)group_id() * GROUP_SIZE + thread_id();
  if (n >= a.outputs) return;
  Index c = a.channels_first ? take_digit(&n, a.channels) : 0;
  const Index w = take_digit(&n, a.across.outputs);
  const Index h = take_digit(&n, a.down.outputs);
  if (!a.channels_first) c = take_digit(&n, a.channels);

  const int fold = (int)a.fold;
  const Taps down = taps_of(a.down, h);
  const Taps across = taps_of(a.across, w);
  const Index first_input = c / a.group_outputs * a.group_inputs;
  const bool meets_padding =
      fold == FOLD_WEIGHTED_SUM &&
      (down.end - down.first) * (across.end - across.first) < a.down.taps * a.across.taps;
  Value result = bias ? load_at(bias, a.bias, BIAS_POLICY, 0, c, 0, 0) : fold_identity(fold);
  for (Index member = 0; member < a.group_inputs; ++member) {
    for (Index i = down.first; i < down.end; ++i) {
      Value row = fold_identity(fold);
      UNROLL_A_LITTLE for (Index j = across.first; j < across.end; ++j) {
        const Value value =
            load_at(x, a.x, X_POLICY, n, first_input + member, down.start + i * a.down.dilation,
                    across.start + j * a.across.dilation);
        row = fold == FOLD_WEIGHTED_SUM
                  ? value * load_at(weights, a.weights, WEIGHTS_POLICY, c, member, i, j) + row
                  : pool_pair(fold, row, value);
      }
      result = pool_pair(fold, result, row);
    }
    // A convolution's padding is zeros, which make NaN of a weight that is not finite.
    ROLLED for (Index i = 0; meets_padding && i < a.down.taps; ++i) {
      ROLLED for (Index j = 0; j < a.across.taps; ++j) {
        if (i < down.first || i >= down.end || j < across.first || j >= across.end)
          result += 0 * load_at(weights, a.weights, WEIGHTS_POLICY, c, member, i, j);
      }
    }
  }
  if (fold == FOLD_AVERAGE) {
    result /= divisor_along(a.down, down, a.counts_padding) *
              divisor_along(a.across, across, a.counts_padding);
  }
  store_element(result,
                (GLOBAL Element*)(y + a.y.offset + n * a.y.image + c * a.y.channel + h * a.y.row +
                                  w * a.y.column),
                Y_POLICY);
}
