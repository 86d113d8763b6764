#include "bench/peer_call.hpp"

namespace headrace::cli {
namespace {

/// OpenBLAS if it is installed, else the system's BLAS.
class CblasPeer final : public Peer {
 public:
  std::string name() const override {
    return library_.find<const char*()>("openblas_get_config") ? "OpenBLAS" : "BLAS";
  }
  std::function<void()> bind(const Workload& work) override { return bind_routine(*this, work); }

  static auto spell(Triangle triangle) { return std::tuple{cblas_triangle(triangle)}; }
  static auto spell(Size size) { return std::tuple{to_int(size.value)}; }
  static auto spell(const View& view) { return std::tuple{pointer_of(view)}; }
  static auto spell(const StridedVector& vector) {
    return std::tuple{pointer_of(vector.storage), to_int(vector.increment)};
  }
  template <class T>
  static auto spell(Factor<T> factor) {
    if constexpr (is_complex(type_of<T>)) {
      return std::tuple<const void*>{factor.value};
    } else {
      return std::tuple{*factor.value};
    }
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
