#pragma once

// The keys of a suite's tests that Headrace reads, and the flags that they become.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "replay/reader.hpp"
#include "replay/yaml.hpp"

namespace headrace::cli::replay {

enum class Form : std::uint8_t { whole, real, letter, type, name };

struct TestKey {
  std::string_view name;
  std::string_view flag;  ///< empty if it has none
  Form form;
};

/// In the order of their names, which is the order in which hipBLAS expands lists.
inline constexpr auto test_keys = std::to_array<TestKey>({
    {"K", "-k", Form::whole},
    {"KL", "--kl", Form::whole},
    {"KU", "--ku", Form::whole},
    {"M", "-m", Form::whole},
    {"N", "-n", Form::whole},
    {"a_type", "--a_type", Form::type},
    {"alpha", "--alpha", Form::real},
    {"alphai", "--alphai", Form::real},
    {"b_type", "--b_type", Form::type},
    {"batch_count", "--batch_count", Form::whole},
    {"beta", "--beta", Form::real},
    {"betai", "--betai", Form::real},
    {"c_type", "--c_type", Form::type},
    {"cold_iters", "--cold_iters", Form::whole},
    {"compute_type", "--compute_type", Form::type},
    {"d_type", "--d_type", Form::type},
    {"diag", "--diag", Form::letter},
    {"function", "", Form::name},
    {"hipblas_function", "", Form::name},
    {"incx", "--incx", Form::whole},
    {"incy", "--incy", Form::whole},
    {"initialization", "--initialization", Form::name},
    {"iters", "--iters", Form::whole},
    {"lda", "--lda", Form::whole},
    {"precision", "-r", Form::type},
    {"rocblas_function", "", Form::name},
    {"scan", "", Form::whole},
    {"stride_a", "--stride_a", Form::whole},
    {"stride_scale", "", Form::real},
    {"stride_x", "--stride_x", Form::whole},
    {"stride_y", "--stride_y", Form::whole},
    {"transA", "--transposeA", Form::letter},
    {"uplo", "--uplo", Form::letter},
});

consteval std::size_t key_number(std::string_view name) {
  std::size_t number = 0;
  while (test_keys.at(number).name != name) ++number;
  return number;
}

/// The value of each of `test_keys`, or null, and after them those of the dictionary lists.
using TestValues = std::vector<const Node*>;

/// The call for values that hold no list or range. `types` is the suite's Datatypes, or null.
LoggedCall to_call(const std::string& place, TestValues values, const TestValues& defaults,
                   const Node* types);

}  // namespace headrace::cli::replay
