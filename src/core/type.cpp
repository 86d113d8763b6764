#include "headrace/type.hpp"

#include "core/fail.hpp"

namespace headrace {

std::string_view name_of(Type type) {
  switch (type) {
    case Type::f32: return "f32";
    case Type::f64: return "f64";
    case Type::c32: return "c32";
    case Type::c64: return "c64";
    case Type::f16: return "f16";
    case Type::bf16: return "bf16";
  }
  detail::reject("name_of", "type = {} is not a Type", static_cast<int>(type));
}

}  // namespace headrace
