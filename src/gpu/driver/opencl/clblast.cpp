#include "gpu/driver/opencl/clblast.hpp"

#include <climits>
#include <complex>

#include "gpu/driver/opencl/usm.hpp"
#include "problems/matmul.hpp"

namespace headrace::driver {
namespace {

const std::optional<detail::SharedLibrary>& clblast() {
  static const auto& library = *new std::optional{[]() -> std::optional<detail::SharedLibrary> {
    try {
      return detail::SharedLibrary{{"libclblast.so.1"}};
    } catch (const Error&) {
      return std::nullopt;
    }
  }()};
  return library;
}

/// It takes only buffers, and its kernels count their elements in ints.
bool is_within_reach(const detail::Gemm& gemm, const detail::Gemm::Matrix& matrix, Index rows,
                     Index columns) {
  const Index last_member = matrix.at.offset + (gemm.count - 1) * matrix.at.member_stride;
  const Index end = last_member / size_of(gemm.type) +
                    Index{matrix.pitch} * (matrix.is_transposed ? rows : columns);
  // It pads its copies of the matrices.
  return !Usm::base_of(matrix.at.handle) && end <= INT_MAX / 2;
}

/// std::complex is passed as OpenCL's pairs are.
template <class Value>
bool call_clblast(char letter, cl_command_queue queue, const detail::Gemm& gemm) {
  constexpr int column_major = 102;
  const auto call = [&](std::string_view form, auto... arguments) {
    auto* const function =
        clblast()->find<int(decltype(arguments)...)>(fmt::format("CLBlast{}gemm{}", letter, form));
    return function && function(arguments...) == 0;
  };
  const auto count = [](Index number) { return static_cast<std::size_t>(number); };
  const auto place = [&](const detail::Gemm::Matrix& matrix) {
    return std::tuple{matrix.at.handle, count(matrix.at.offset) / sizeof(Value),
                      count(matrix.pitch)};
  };
  const auto stride = [&](const detail::Gemm::Matrix& matrix) {
    return std::tuple{count(matrix.at.member_stride) / sizeof(Value)};
  };
  const std::tuple head{column_major,
                        gemm.a.is_transposed ? 112 : 111,
                        gemm.b.is_transposed ? 112 : 111,
                        count(gemm.m),
                        count(gemm.n),
                        count(gemm.k),
                        Value{1}};
  const std::tuple zero{Value{}};
  const std::tuple tail{&queue, static_cast<cl_event*>(nullptr)};
  if (gemm.count == 1) {
    return std::apply(call, std::tuple_cat(std::tuple{""}, head, place(gemm.a), place(gemm.b), zero,
                                           place(gemm.c), tail));
  }
  return std::apply(
      call, std::tuple_cat(std::tuple{"StridedBatched"}, head, place(gemm.a), stride(gemm.a),
                           place(gemm.b), stride(gemm.b), zero, place(gemm.c), stride(gemm.c),
                           std::tuple{count(gemm.count)}, tail));
}

}  // namespace

bool multiply_in_clblast(cl_command_queue queue, const detail::Gemm& gemm) {
  // Its sums of f16 are in f16.
  if (gemm.type != compute_type(gemm.type) || !is_within_reach(gemm, gemm.a, gemm.m, gemm.k) ||
      !is_within_reach(gemm, gemm.b, gemm.k, gemm.n) ||
      !is_within_reach(gemm, gemm.c, gemm.m, gemm.n) || !clblast())
    return false;
  switch (gemm.type) {
    case Type::f32: return call_clblast<float>('S', queue, gemm);
    case Type::f64: return call_clblast<double>('D', queue, gemm);
    case Type::c32: return call_clblast<std::complex<float>>('C', queue, gemm);
    default: return call_clblast<std::complex<double>>('Z', queue, gemm);
  }
}

}  // namespace headrace::driver
