#include "core/type.hpp"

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
    case Type::boolean: return "bool";
    case Type::i8: return "i8";
    case Type::i16: return "i16";
    case Type::i32: return "i32";
    case Type::i64: return "i64";
    case Type::u8: return "u8";
    case Type::u16: return "u16";
    case Type::u32: return "u32";
    case Type::u64: return "u64";
    case Type::e4m3: return "e4m3";
    case Type::e5m2: return "e5m2";
    case Type::tf32: return "tf32";
    case Type::i4x2: return "i4x2";
    case Type::u4x2: return "u4x2";
  }
  detail::reject("name_of", "type = {} is not a Type", static_cast<int>(type));
}

std::vector<Type> detail::device_types(bool has_fp64) {
  std::vector<Type> types;
  for (int number = 0; number <= static_cast<int>(Type::u4x2); ++number) {
    const auto type = static_cast<Type>(number);
    if (has_fp64 || real_type(type) != Type::f64) types.push_back(type);
  }
  return types;
}

}  // namespace headrace
