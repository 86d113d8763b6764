#include "peers/arguments.hpp"

namespace headrace::cli {
namespace {

class ClblastPeer final : public BlasPeer {
 public:
  explicit ClblastPeer(const Queue& queue) : queue_{queue.native_handle()} {}

  std::string name() const override { return "CLBlast"; }

  Timer::Work bind(const Level2Operands& work) override {
    const Problem& problem = work.problem;
    require_classic(problem);
    // It exports tbsv and tpsv, but they only return an error.
    if (problem.routine->action == Action::solve && problem.routine->storage != Storage::full) {
      throw PeerLacks{"CLBlast" + capitalised_name(problem)};
    }
    return with_host_scalars(problem, [&](const auto& scalars) {
      const auto &alpha = scalars.alpha, &beta = scalars.beta;
      const Factor real_alpha{alpha.real()};
      return is_complex(problem.type)
                 ? bind_routine(*this, work, Factor{alpha}, Factor{beta}, real_alpha)
                 : bind_routine(*this, work, real_alpha, Factor{beta.real()}, real_alpha);
    });
  }

  static auto spell(Option auto option) { return std::tuple{cblas_number(option)}; }
  static auto spell(Size size) { return std::tuple{static_cast<std::size_t>(size.value)}; }
  static auto spell(PackedMatrix matrix) {
    const View& view = matrix.operand.storage;
    return std::tuple{view.memory().handle,
                      static_cast<std::size_t>(view.byte_offset() / size_of(view.type()))};
  }
  static auto spell(const DeviceOperand& operand) {
    if (operand.step < 0) stop("--peer: CLBlast takes no negative increment");
    return std::tuple_cat(spell(PackedMatrix{operand}), spell(Size{operand.step}));
  }
  template <class T>
  static auto spell(Factor<T> factor) {
    return std::tuple{factor.value};
  }

  Timer::Work bind_arguments(const Problem& problem, const auto&... arguments) {
    void** const no_event = nullptr;
    return library_.bind<int>(fmt::format("CLBlast{}", capitalised_name(problem)),
                              std::tuple_cat(std::tuple{cblas_column_major}, arguments...,
                                             std::tuple{&queue_, no_event}));
  }

 private:
  Library library_{{"libclblast.so.1"}};
  void* queue_;
};

}  // namespace

std::unique_ptr<BlasPeer> open_clblast_peer(const Queue& queue) {
  return std::make_unique<ClblastPeer>(queue);
}

}  // namespace headrace::cli
