// Named arrays as the flags and the results spell them.

#include "families/arrays.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "common/failure.hpp"
#include "common/json.hpp"
#include "common/text.hpp"

namespace headrace::cli {
namespace {

// With this limit no count of bytes overflows.
constexpr Index max_elements = Index{1} << 48;

std::optional<Type> find_type(std::string_view name) {
  for (int k = 0; k <= static_cast<int>(Type::u4x2); ++k) {
    if (name_of(static_cast<Type>(k)) == name) return static_cast<Type>(k);
  }
  return std::nullopt;
}

NamedArray parse_array(std::string_view flag, const std::string& name, std::string_view text) {
  std::vector<std::string_view> parts = split(text, ':');
  const std::optional<Type> type = find_type(parts[0]);
  if (!type || parts.size() > 3) {
    stop("{}: {:?} is not TYPE:SHAPE or TYPE:SHAPE:ORDER, as in f32:64x100:1,0", flag, text);
  }
  if (is_4_bit(*type)) stop("{}: no function takes arrays of {}", flag, name_of(*type));
  parts.resize(3);
  const Shape shape = parse_axes(flag, parts[1], 'x', 0, max_elements);
  Shape natural(shape.size());
  std::iota(natural.begin(), natural.end(), 0);
  const Shape order = parts[2].empty() ? natural : parse_axes(flag, parts[2], ',', 0, max_rank - 1);
  if (!std::ranges::is_permutation(order, natural)) {
    stop("{}: the order in {:?} must have each axis once", flag, text);
  }
  return {name, *type, shape, order, flag == "--in", flag == "--out"};
}

std::optional<Argument::Value> parse_value(std::string_view text) {
  if (text == "true" || text == "false") return text == "true";
  if (const auto whole = to_number<std::int64_t>(text)) return *whole;
  if (const auto large = to_number<std::uint64_t>(text)) return *large;
  if (const auto real = to_number<double>(text)) return *real;
  const std::vector<std::string_view> parts = split(text, ',');
  const auto real = to_number<double>(parts.front());
  const auto imaginary = to_number<double>(parts.back());
  if (parts.size() == 2 && real && imaginary) return std::complex{*real, *imaginary};
  return std::nullopt;
}

}  // namespace

Shape parse_axes(std::string_view flag, std::string_view text, char separator, Index low,
                 Index high) {
  Shape list;
  if (text.empty()) return list;
  for (const std::string_view item : split(text, separator)) {
    const std::optional<Index> number = to_number<Index>(item);
    if (!number || *number < low || *number > high) {
      stop("{}: {:?} is not a whole number from {} to {}", flag, item, low, high);
    }
    list.push_back(*number);
  }
  if (list.size() > max_rank) stop("{}: {:?} has more than {} axes", flag, text, max_rank);
  return list;
}

Shape NamedArray::strides() const {
  Shape result(shape.size());
  Index stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    result[*axis] = stride;
    stride *= shape[*axis];
  }
  return result;
}

std::string NamedArray::text() const {
  std::string result = fmt::format("{}={}", name, name_of(type));
  if (!shape.empty()) result += fmt::format(":{}", fmt::join(shape, "x"));
  if (!std::ranges::is_sorted(order)) result += fmt::format(":{}", fmt::join(order, ","));
  return result;
}

ArrayCase::ArrayCase(std::string_view function, const ArrayFlags& flags, Index offset)
    : function_{function}, flags_{flags}, offset_{offset} {
  name = function;
  for (const std::string& text : flags.inputs) {
    const std::size_t equals = text.find('=');
    if (equals == npos) stop("--in: {:?} is not like x=f32:64x100 or a=2", text);
    if (const auto value = parse_value(text.substr(equals + 1))) {
      numbers_.push_back({text.substr(0, equals), *value, text});
    } else {
      add_array(parse_array("--in", text.substr(0, equals), text.substr(equals + 1)));
    }
  }
  for (const std::string& text : flags.outputs) {
    const auto input = std::ranges::find(arrays_, text, &NamedArray::name);
    if (const std::size_t equals = text.find('='); equals != npos) {
      add_array(parse_array("--out", text.substr(0, equals), text.substr(equals + 1)));
    } else if (input != arrays_.end()) {
      input->is_written = true;
    } else {
      stop("--out: {:?} is not like y=f32:64x100, nor the name of an array of --in", text);
    }
  }
}

void ArrayCase::add_array(NamedArray array) {
  double size = 1;
  for (const Index extent : array.shape) size *= static_cast<double>(std::max<Index>(extent, 1));
  if (size > max_elements) stop("{} has more than 2^48 elements", array.text());
  arrays_.push_back(std::move(array));
}

Index ArrayCase::bytes_of(bool NamedArray::* role) const {
  Index total = 0;
  for (const NamedArray& array : arrays_) total += array.*role ? array.bytes() : 0;
  return total;
}

Traffic ArrayCase::traffic() const {
  constexpr Index negligible = 64;
  const Index read = bytes_of(&NamedArray::is_read);
  const Index written = bytes_of(&NamedArray::is_written);
  if (written <= read / negligible) return Traffic::read;
  return read <= written / negligible ? Traffic::fill : Traffic::copy;
}

std::vector<Allocation> ArrayCase::allocations() const {
  std::vector<Allocation> all;
  all.reserve(arrays_.size());
  for (const NamedArray& array : arrays_) {
    all.push_back({array.text(), array.bytes() + offset_ * size_of(array.type)});
  }
  return all;
}

Json ArrayCase::problem_fields(Device device) const {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  for (const NamedArray& array : arrays_) {
    if (array.is_read) inputs.push_back(array.text());
    if (array.is_written) outputs.push_back(array.is_read ? array.name : array.text());
  }
  for (const NamedNumber& number : numbers_) inputs.push_back(number.text);
  Json fields{{"function", function_},
              {"device", device.info().id},
              {"expr", nullptr},
              {"in", joined(inputs, " ")},
              {"out", joined(outputs, " ")}};
  for (const char* flag :
       {"axes", "exclusive", "pool", "window", "stride", "padding", "dilation", "groups"}) {
    fields[flag] = nullptr;
  }
  fields["offset"] = offset_;
  return fields;
}

std::vector<Column> ArrayCase::problem_columns() const {
  return {{"work", -26, name}, {"first array", -32, arrays_[0].text()}};
}

}  // namespace headrace::cli
