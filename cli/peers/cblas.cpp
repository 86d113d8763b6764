#include "peers/arguments.hpp"

namespace headrace::cli {
namespace {

/// OpenBLAS if it is installed, else the system's BLAS.
class CblasPeer final : public BlasPeer {
 public:
  std::string name() const override {
    return library_.has("openblas_get_config") ? "OpenBLAS" : "BLAS";
  }

  Timer::Work bind(const Level2Operands& work) override {
    require_classic(work.problem);
    return with_host_scalars(work.problem, [&](const auto& scalars) {
      const auto &alpha = scalars.alpha, &beta = scalars.beta;
      const Factor real_alpha{alpha.real()};
      if (!is_complex(work.problem.type)) {
        return bind_routine(*this, work, real_alpha, Factor{beta.real()}, real_alpha);
      }
      using Pointer = Factor<const void*>;
      return bind_routine(*this, work, Pointer{&alpha}, Pointer{&beta}, real_alpha);
    });
  }

  Timer::Work bind_level1(const Level1Operands& work) override {
    require_classic(work.problem);
    return with_host_scalars(work.problem,
                             [&](const auto& scalars) { return bind_vectors(work, scalars); });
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

  Timer::Work bind_arguments(const Problem& problem, const auto&... arguments) const {
    return library_.bind<void>(
        fmt::format("cblas_{}{}", precision_letter(problem.type), problem.routine->name),
        std::tuple_cat(std::tuple{cblas_column_major}, arguments...));
  }

 private:
  /// Calls store(what the function returns).
  template <class Result, class Store, class... Args>
  Timer::Work bind_returning(const std::string& name, Store store, Args... args) const {
    auto* const function = library_.function<Result(Args...)>(name);
    return [=] { store(function(args...)); };
  }

  template <class Real>
  Timer::Work bind_vectors(const Level1Operands& work, const HostScalars<Real>& scalars) const {
    const Problem& problem = work.problem;
    const bool complex = is_complex(problem.type);
    const std::string name = "cblas_" + blas_name(problem);
    const int n = to_int(problem.n), incx = to_int(problem.incx), incy = to_int(problem.incy);
    void *x = pointer_of(work.x.storage), *y = pointer_of(work.y.storage);
    void* const result = pointer_of(work.results);
    const Real alpha = scalars.alpha.real();
    const auto bind = [&](auto... args) { return library_.bind<void>(name, std::tuple{args...}); };
    const auto keep = [=]<class T>(T value) { *static_cast<T*>(result) = value; };
    const auto keep_place = [place = pointer_of(work.peer_places), n](std::size_t value) {
      *static_cast<std::int32_t*>(place) = n == 0 ? 0 : static_cast<std::int32_t>(value) + 1;
    };
    const auto number = [&](Index k) { return pointer_of(work.number(k)); };
    switch (problem.routine->level1) {
      case Level1::axpy:
        return complex ? bind(n, &scalars.alpha, x, incx, y, incy)
                       : bind(n, alpha, x, incx, y, incy);
      case Level1::scal:
        return complex ? bind(n, &scalars.alpha, x, incx) : bind(n, alpha, x, incx);
      case Level1::dot:
      case Level1::dotc:
        if (!complex) return bind_returning<Real>(name, keep, n, x, incx, y, incy);
        return library_.bind<void>(name + "_sub", std::tuple{n, x, incx, y, incy, result});
      case Level1::dsdot: return bind_returning<double>(name, keep, n, x, incx, y, incy);
      case Level1::sdsdot: return bind_returning<Real>(name, keep, n, alpha, x, incx, y, incy);
      case Level1::nrm2:
      case Level1::asum: return bind_returning<Real>(name, keep, n, x, incx);
      case Level1::iamax:
      case Level1::iamin: return bind_returning<std::size_t>(name, keep_place, n, x, incx);
      case Level1::rot: return bind(n, x, incx, y, incy, scalars.c, scalars.s);
      case Level1::rotm: return bind(n, x, incx, y, incy, scalars.param.data());
      case Level1::rotg: return bind(x, number(1), number(2), number(3));
      case Level1::rotmg:
        return bind(x, number(1), number(2), *static_cast<Real*>(number(3)), number(4));
      default: return bind(n, x, incx, y, incy);
    }
  }

  Library library_{{"libopenblas.so.0", "libblas.so.3"}};
};

}  // namespace

std::unique_ptr<BlasPeer> open_cblas_peer() { return std::make_unique<CblasPeer>(); }

}  // namespace headrace::cli
