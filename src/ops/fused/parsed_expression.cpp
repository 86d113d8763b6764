#include "ops/fused/parsed_expression.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace headrace::detail {

Expression::Expression(lang::Form form, std::string_view text)
    : source_{form, text}, syntax_{parse(source_)} {
  for (const lang::Name& name : syntax_.names) {
    if (name.is_result) results_.push_back(&name);
  }
  std::ranges::sort(results_, {}, &lang::Name::position);
}

int Expression::name_number(std::string_view name) const {
  const auto found = std::ranges::find_if(syntax_.names, [&](const lang::Name& known) {
    // Most names have one letter, and a call of memcmp would take far longer.
    return known.text.size() == name.size() && known.text[0] == name[0] &&
           (name.size() == 1 || known.text == name);
  });
  if (found == syntax_.names.end())
    reject(source_.operation(), "the call has an argument {:?}, which the text does not name",
           name);
  return static_cast<int>(found - syntax_.names.begin());
}

bool Expression::assigns(std::string_view name) const {
  return syntax_.names[name_number(name)].is_assigned;
}

const lang::Typed& Expression::typed(const Arguments& arguments, bool adds_results) const {
  // Initialising all of them would take much of a small call.
  union Room {
    Room() {}  // NOLINT(modernize-use-equals-default)
    std::array<lang::Parameter, lang::max_arguments> parameters;
  } room;
  const auto require_room = [&](std::size_t count) {
    if (count <= lang::max_arguments) return;
    reject(source_.operation(), "the call has {} arguments, but the limit is {}", count,
           lang::max_arguments);
  };
  require_room(arguments.size());
  std::span<lang::Parameter> parameters;
  const auto add = [&](auto... members) {
    const std::size_t count = parameters.size() + 1;
    require_room(count);
    parameters = {room.parameters.data(), count};
    new (&parameters.back()) lang::Parameter{members...};
  };
  for (const Argument& argument : arguments) {
    const int name = name_number(argument.name());
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_same_v<T, View>) {
            add(name, value.type(), true, false);
          } else if constexpr (std::is_same_v<T, TypedNumber>) {
            const auto given = []<class Number>(Number) { return type_of<Number>; };
            add(name, value.type, false, false, std::visit(given, value.number));
          } else {
            add(name, type_of<T>, false, false);
          }
        },
        argument.value());
  }
  if (!adds_results) return typed(parameters);
  for (const lang::Name* result : results_) {
    const auto name = static_cast<int>(result - syntax_.names.data());
    if (result->is_input || std::ranges::count(parameters, name, &lang::Parameter::name) > 0)
      continue;
    add(name, Type::u8, true, true);
  }
  return typed(parameters);
}

const lang::Typed& Expression::typed(std::span<const lang::Parameter> parameters) const {
  const auto search = [&] {
    const Known* known = latest_.load(std::memory_order_acquire);
    while (known && !std::ranges::equal(known->parameters, parameters)) known = known->earlier;
    return known;
  };
  if (const Known* const known = search()) return known->typed;
  const std::scoped_lock lock{known_mutex_};
  if (const Known* const known = search()) return known->typed;
  for (const lang::Parameter& parameter : parameters) {
    if (std::ranges::count(parameters, parameter.name, &lang::Parameter::name) > 1) {
      reject(source_.operation(), "the call gives {} twice", syntax_.names[parameter.name].text);
    }
  }
  known_.push_back(
      {{parameters.begin(), parameters.end()}, type_text(source_, syntax_, parameters), latest_});
  latest_.store(&known_.back(), std::memory_order_release);
  return known_.back().typed;
}

}  // namespace headrace::detail
