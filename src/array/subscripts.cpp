#include "array/subscripts.hpp"

#include <algorithm>
#include <optional>

#include "core/extents.hpp"
#include "core/fail.hpp"

namespace headrace::array {
namespace {

constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// The subscripts of one operand, or of the output.
struct Spelling {
  std::vector<Index> letters;
  std::optional<std::size_t> ellipsis;  // how many letters come before it
};

Spelling read_spelling(std::string_view text) {
  Spelling spelling;
  for (std::size_t k = 0; k < text.size(); ++k) {
    if (const std::size_t label = letters.find(text[k]); label != std::string_view::npos) {
      spelling.letters.push_back(static_cast<Index>(label));
    } else if (text.substr(k).starts_with("...") && !spelling.ellipsis) {
      spelling.ellipsis = spelling.letters.size();
      k += 2;
    } else if (text[k] != ' ') {
      detail::reject("einsum", "the subscripts {:?} may have only letters and one \"...\"", text);
    }
  }
  return spelling;
}

/// Ellipses are lined up at their ends, as shapes are.
Extents labels_of(Spelling spelling, Index ellipsis_axes) {
  const auto place = static_cast<Index>(spelling.ellipsis.value_or(0));
  for (Index k = 1; k <= ellipsis_axes; ++k)
    spelling.letters.insert(spelling.letters.begin() + place, label_count - k);
  if (std::ssize(spelling.letters) > max_rank) {
    detail::fail(Error::Kind::unsupported,
                 "einsum: the result would have {} axes, and the most is {}",
                 spelling.letters.size(), max_rank);
  }
  return Extents{spelling.letters};
}

std::string label_name(Index label) {
  return label < std::ssize(letters) ? fmt::format("'{}'", letters[label]) : "an axis of \"...\"";
}

void note_extents(Subscripts& subscripts, const Extents& labels, const Extents& shape) {
  for (int axis = 0; axis < labels.rank(); ++axis) {
    Index& extent = subscripts.extents[labels[axis]];
    // A diagonal does not broadcast.
    const Index first =
        shape[static_cast<int>(std::ranges::find(labels, labels[axis]) - labels.begin())];
    if (first != shape[axis] || (extent != shape[axis] && extent != 1 && shape[axis] != 1)) {
      detail::reject("einsum", "{} has the extent {}, but {} in operand {}",
                     label_name(labels[axis]), first != shape[axis] ? first : extent, shape[axis],
                     subscripts.inputs.size());
    }
    if (shape[axis] != 1) extent = shape[axis];
  }
}

/// With no "->": the ellipsis, and then the letters that appear once, in order.
Spelling implied_output(const std::array<int, label_count>& uses) {
  Spelling spelling{{}, 0};
  for (Index label = 0; label < std::ssize(letters); ++label) {
    if (uses[label] == 1) spelling.letters.push_back(label);
  }
  return spelling;
}

}  // namespace

Subscripts read_subscripts(std::string_view text, std::span<const Tensor> operands) {
  const std::size_t arrow = text.find("->");
  std::string_view rest = text.substr(0, arrow);
  const auto count = std::ranges::count(rest, ',') + 1;
  if (count != std::ssize(operands))
    detail::reject("einsum", "{:?} is for {} operands, not {}", text, count, operands.size());

  Subscripts subscripts{};
  subscripts.extents.fill(1);
  std::array<int, label_count> uses{};
  Index ellipsis_axes = 0;
  for (const Tensor& operand : operands) {
    const std::string_view own = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(own.size() + 1, rest.size()));
    const Spelling spelling = read_spelling(own);
    const Index unnamed = operand.rank() - std::ssize(spelling.letters);
    if (unnamed < 0 || (unnamed > 0 && !spelling.ellipsis)) {
      detail::reject("einsum", "the subscripts {:?} do not fit operand {}, whose shape is {}", own,
                     subscripts.inputs.size(), detail::to_string(operand.shape()));
    }
    ellipsis_axes = std::max(ellipsis_axes, unnamed);
    for (const Index label : spelling.letters) ++uses[label];
    const Extents labels = labels_of(spelling, unnamed);
    note_extents(subscripts, labels, operand.shape());
    subscripts.inputs.push_back(labels);
  }

  const Spelling output = arrow == std::string_view::npos ? implied_output(uses)
                                                          : read_spelling(text.substr(arrow + 2));
  if (ellipsis_axes > 0 && !output.ellipsis)
    detail::reject("einsum", "the output of {:?} needs a \"...\", as its operands have", text);
  for (const Index label : output.letters) {
    if (uses[label] == 0)
      detail::reject("einsum", "no operand has the output's {}", label_name(label));
    if (std::ranges::count(output.letters, label) > 1)
      detail::reject("einsum", "the output has {} twice", label_name(label));
  }
  subscripts.output = labels_of(output, ellipsis_axes);
  return subscripts;
}

}  // namespace headrace::array
