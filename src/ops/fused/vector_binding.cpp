#include "ops/fused/vector_binding.hpp"

#include "core/extents.hpp"
#include "core/fail.hpp"
#include "ops/operands.hpp"

namespace headrace::ops {

using namespace detail;

VectorBinding::VectorBinding(std::string_view routine, Queue& queue, std::string_view first_name,
                             const View& first, const View& output, int member_rank)
    : routine_{routine},
      queue_{queue},
      first_name_{first_name},
      type_{first.type()},
      length_{first.rank() > 0 ? first.shape()[first.rank() - 1] : 1},
      members_{output.rank() > member_rank ? output.shape()[0] : 1} {
  require_blas_type(routine_, first_name, type_);
  require_supported(type_);
}

void VectorBinding::require_real() const {
  if (is_complex(type_)) {
    reject(routine_, "{} has type {}, but must be real", first_name_, name_of(type_));
  }
}

void VectorBinding::require_supported(Type type) const {
  ops::require_supported(routine_, queue_.device(), type);
}

View VectorBinding::arranged(std::string_view name, const View& view, Type type, int member_rank,
                             Index length, bool written, int parts) const {
  require_on_device(routine_, name, view, queue_.device());
  if (written) require_writable(routine_, name, view);
  if (view.memory().indirect) {
    fail(Error::Kind::unsupported, "{}: {} is a table of pointers, which level 1 does not take",
         routine_, name);
  }
  if (view.type() != type) {
    reject(routine_, "{} has type {}, but must be {} when {} is {}", name, name_of(view.type()),
           name_of(type), first_name_, name_of(type_));
  }
  const int last = view.rank() - 1;
  const bool is_single = member_rank == 0 ? view.size() == 1 : view.rank() == 1;
  const bool has_members = view.rank() == member_rank + 1 && view.shape()[0] == members_;
  const bool may_be_single = !written || members_ == 1;
  if (!(has_members || (is_single && may_be_single)) ||
      (member_rank == 1 && view.shape()[last] != length)) {
    const Extents batch = member_rank == 0 ? Extents{members_} : Extents{members_, length};
    reject(routine_, "{} has shape {}, but must be {}", name, to_string(view.shape()),
           to_string(members_ == 1 ? Extents{length} : batch));
  }
  const Index member_stride = has_members && members_ > 1 ? view.strides()[0] : 0;
  const Index step = length > 1 ? view.strides()[last] : 0;
  // The caller's view keeps the memory alive, so this one omits the owner, whose atomic count is
  // slow.
  const Memory& whole = view.memory();
  return {{whole.device, whole.handle, whole.bytes, whole.read_only, {}, false, whole.cache_policy},
          parts == 2 ? real_type(type) : type,
          view.byte_offset(),
          {members_, length, parts},
          {member_stride * parts, step * parts, 1}};
}

Argument VectorBinding::input(std::string_view name, const View& vector) const {
  return {name, arranged(name, vector, type_, 1, length_, false, parts_)};
}

Argument VectorBinding::output(std::string_view name, const View& vector) const {
  return {name, arranged(name, vector, type_, 1, length_, true, parts_)};
}

Argument VectorBinding::scalar(std::string_view name, const Scalar& scalar, Type type) const {
  if (const View* view = scalar.on_device()) {
    return {name, arranged(name, *view, type, 0, 1, false, 1)};
  }
  const std::complex<double> value = *scalar.on_host();
  if (is_complex(type)) return {name, value};
  if (value.imag() != 0) {
    reject(routine_, "{} = {}{:+}i is complex, but must be {}", name, value.real(), value.imag(),
           name_of(type));
  }
  return {name, value.real()};
}

Argument VectorBinding::result(std::string_view name, const View& result, Type type) const {
  return {name, arranged(name, result, type, 0, 1, true, 1)};
}

View VectorBinding::param(const View& param, bool written) const {
  return arranged("param", param, compute_type(type_), 1, 5, written, 1);
}

// The message begins with the name of the expression's class.
void VectorBinding::rethrow_as_own(const Error& error) const {
  const std::string_view message = error.what();
  const bool is_named = message.starts_with("Map: ") || message.starts_with("Reduce: ");
  fail(error.kind(), "{}: {}", routine_, message.substr(is_named ? message.find(' ') + 1 : 0));
}

void VectorBinding::run(const Map& map, const Arguments& arguments) const {
  try {
    map(queue_, arguments);
  } catch (const Error& error) {
    rethrow_as_own(error);
  }
}

void VectorBinding::run(const Reduce& reduce, const Arguments& arguments) const {
  try {
    reduce(queue_, arguments, {1, 2});
  } catch (const Error& error) {
    rethrow_as_own(error);
  }
}

}  // namespace headrace::ops
