#include "common/log.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <string>
#include <utility>

#include "common/environment.hpp"

namespace headrace::dropin {
namespace {

/// The call that does the same work on the same memory, conjugations apart. The benchmark, like
/// hipblas-bench, has no flag for the layout.
MatrixCall in_column_major(MatrixCall call) {
  if (call.layout == column_major) return call;
  const bool is_general = call.routine->structure == Structure::general;
  if (is_general) std::swap(call.m, call.n);
  if (is_general && call.routine->is_update()) std::swap(call.incx, call.incy);
  std::swap(call.kl, call.ku);
  call.uplo = call.uplo == option::upper ? option::lower : option::upper;
  call.trans = call.transposes() ? option::no_transpose : option::transpose;
  return call;
}

std::string scalar_flags(std::string_view name, std::complex<double> value, Type type) {
  const auto shortest = [&](double part) {
    return real_type(type) == Type::f32 ? fmt::to_string(static_cast<float>(part))
                                        : fmt::to_string(part);
  };
  std::string flags = fmt::format(" --{} {}", name, shortest(value.real()));
  if (value.imag() != 0) flags += fmt::format(" --{}i {}", name, shortest(value.imag()));
  return flags;
}

char transpose_letter(int trans) {
  if (trans == option::adjoint) return 'C';
  return trans == option::transpose ? 'T' : 'N';
}

std::string flags_for(const MatrixCall& call, Argument argument) {
  switch (argument) {
    case Argument::uplo: return call.uplo == option::upper ? " --uplo U" : " --uplo L";
    case Argument::trans: return fmt::format(" --transposeA {}", transpose_letter(call.trans));
    case Argument::diag: return call.diag == option::unit ? " --diag U" : " --diag N";
    case Argument::m: return fmt::format(" -m {}", call.m);
    case Argument::n:
      // hipblas-bench takes this one routine's size from -m.
      if (call.routine->name == "tbmv") return fmt::format(" -m {0} -n {0}", call.n);
      return fmt::format(" -n {}", call.n);
    case Argument::k: return fmt::format(" -k {}", call.k);
    case Argument::kl: return fmt::format(" --kl {}", call.kl);
    case Argument::ku: return fmt::format(" --ku {}", call.ku);
    case Argument::lda: return fmt::format(" --lda {}", call.lda);
    case Argument::incx: return fmt::format(" --incx {}", call.incx);
    case Argument::incy: return fmt::format(" --incy {}", call.incy);
    // Reading a scalar from the device would wait for it, and break a capture.
    case Argument::alpha:
      return call.scalars_on_device ? "" : scalar_flags("alpha", call.alpha_value(), call.type);
    case Argument::beta:
      return call.scalars_on_device ? "" : scalar_flags("beta", call.beta_value(), call.type);
    default: return "";
  }
}

std::string bench_command(std::string_view function, Type type) {
  return fmt::format("headrace bench -f {} -r {}_{}", function, name_of(real_type(type)),
                     is_complex(type) ? 'c' : 'r');
}

[[gnu::noinline]] std::string bench_command(const VectorCall& call) {
  const VectorRoutine& routine = *call.routine;
  const bool is_batch = call.batch_count != 1;
  std::string line = bench_command(
      fmt::format("{}{}", routine.name, is_batch ? "_strided_batched" : ""), routine.type);
  if (!routine.makes_rotation()) line += fmt::format(" -n {}", call.n);
  char vector = 'x';
  for (std::size_t k = 0; k < call.size(); ++k) {
    const VectorOperand& operand = call.operands[k];
    const Parameter& parameter = call.parameter(k);
    if (parameter.role == Role::vector) {
      line += fmt::format(" --inc{} {}", vector, operand.increment);
      if (is_batch) line += fmt::format(" --stride_{} {}", vector, operand.stride);
      vector = 'y';
    } else if (k == 0 && parameter.role == Role::factor && !call.scalars_on_device) {
      line += scalar_flags("alpha", scalar_at(operand.data, parameter.type), routine.type);
    }
  }
  if (is_batch) line += fmt::format(" --batch_count {}", call.batch_count);
  return line;
}

/// In one write, so that threads do not mix their lines.
void print_line(std::string line) {
  line += '\n';
  std::fputs(line.c_str(), stderr);
}

}  // namespace

void log_call(const MatrixCall& call) {
  if (!is_logging()) return;
  const MatrixCall logged = in_column_major(call);
  std::string line = bench_command(call.routine->name, call.type);
  for (const Argument argument : call.routine->arguments) line += flags_for(logged, argument);
  print_line(std::move(line));
}

void log_call(const VectorCall& call) {
  if (is_logging()) print_line(bench_command(call));
}

void log_declined(std::string_view routine, std::string_view reason) {
  if (is_logging()) print_line(fmt::format("# {} passed on: {}", routine, reason));
}

}  // namespace headrace::dropin
