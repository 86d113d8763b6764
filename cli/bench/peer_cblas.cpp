#include "bench/peer_call.hpp"

namespace headrace::cli {
namespace {

/// OpenBLAS if it is installed, else the system's BLAS.
class CblasPeer final : public Peer {
 public:
  std::string name() const override {
    return library_.find<const char*()>("openblas_get_config") ? "OpenBLAS" : "BLAS";
  }

  std::function<void()> bind(const Workload& work) override {
    require_classic(work.problem());
    return with_scalars(work.problem(), [&](const auto& alpha, const auto& beta) {
      const Factor real_alpha{alpha.real()};
      if (!is_complex(work.problem().type)) {
        return bind_routine(*this, work, real_alpha, Factor{beta.real()}, real_alpha);
      }
      using Pointer = Factor<const void*>;
      return bind_routine(*this, work, Pointer{&alpha}, Pointer{&beta}, real_alpha);
    });
  }

  static auto spell(Option auto option) { return std::tuple{cblas_number(option)}; }
  static auto spell(Size size) { return std::tuple{to_int(size.value)}; }
  static auto spell(PackedMatrix matrix) { return std::tuple{pointer_of(matrix.operand.storage)}; }
  static auto spell(const DeviceOperand& operand) {
    return std::tuple{pointer_of(operand.storage), to_int(operand.step)};
  }
  template <class T>
  static auto spell(Factor<T> factor) {
    return std::tuple{factor.value};
  }

  std::function<void()> bind_arguments(const Problem& problem, const auto& arguments) const {
    return bind_function<void>(
        library_, fmt::format("cblas_{}{}", precision_letter(problem.type), problem.routine->name),
        std::tuple_cat(std::tuple{cblas_column_major}, arguments));
  }

 private:
  detail::SharedLibrary library_{{"libopenblas.so.0", "libblas.so.3"}};
};

}  // namespace

std::unique_ptr<Peer> open_cblas_peer() { return std::make_unique<CblasPeer>(); }

}  // namespace headrace::cli
