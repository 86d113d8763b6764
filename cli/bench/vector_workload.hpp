#pragma once

#include <array>

#include "bench/workload.hpp"

namespace headrace::cli {

/// The rotation that rot and rotm are timed with. It keeps the vectors' size.
inline constexpr double rotation_cosine = 0.6;
inline constexpr double rotation_sine = 0.8;
inline constexpr std::array<double, 5> rotation_param{-1, rotation_cosine, -rotation_sine,
                                                      rotation_sine, rotation_cosine};

/// A level 1 problem's operands on a device. x holds the numbers of rotg (a, b, c, s) and of rotmg
/// (d1, d2, x1, y1, param), in the order of their arguments.
class VectorWorkload {
 public:
  VectorWorkload(Queue& queue, const Problem& problem);

  void run(Queue& queue) const;
  void run_with_device_scalars(Queue& queue) const;

  /// Refills the vectors that are written, and spoils the results.
  void reset(Queue& queue) const;

  /// Element k of each member of x, or the real part of it.
  View number(Index k, bool real_part = false) const;

  const Problem& problem() const { return problem_; }
  const DeviceOperand& x() const { return x_; }
  const DeviceOperand& y() const { return y_; }
  const View& results() const { return results_; }

  /// Where a peer's iamax and iamin put their places: i32, from 1.
  const View& peer_places() const { return peer_places_; }

 private:
  void run(Queue& queue, const Scalar& alpha, const Scalar& c, const Scalar& s) const;

  Problem problem_;
  DeviceOperand x_;
  DeviceOperand y_;
  View results_;
  View peer_places_;
};

}  // namespace headrace::cli
