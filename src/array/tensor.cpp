#include <cmath>
#include <mutex>

#include "array/checks.hpp"
#include "array/free_list.hpp"
#include "core/extents.hpp"
#include "core/fail.hpp"
#include "headrace/convert.hpp"
#include "headrace/tensor_functions.hpp"
#include "ops/fill/numbers.hpp"
#include "ops/sharing.hpp"

namespace headrace {

using namespace array;

namespace {

/// Whether it is a vector of all of its memory, as a storage is.
bool is_whole(const View& view) {
  return view.rank() == 1 && view.strides()[0] == 1 &&
         view.shape()[0] * size_of(view.type()) == view.memory().bytes && view.byte_offset() == 0 &&
         view.memory().cache_policy == CachePolicy::standard;
}

/// All the elements that a view's memory has room for.
View whole_memory_of(const View& view) {
  if (view.memory().indirect) detail::reject("Tensor", "the view is a table of pointers");
  if (is_whole(view)) return view;
  const Index bytes = size_of(view.type());
  const Index first = view.size() == 0 ? 0 : view.byte_offset() % bytes;
  Memory memory = view.memory();
  memory.cache_policy = CachePolicy::standard;
  const Index count = view.size() == 0 ? 0 : (memory.bytes - first) / bytes;
  return {std::move(memory), view.type(), first, {count}, {1}};
}

View view_in(const View& storage, const Tensor& tensor) {
  const array::Layout& layout = *tensor.layout();
  if (layout.is_dense && layout.shape.rank() == 1 && layout.size == storage.shape()[0] &&
      layout.size > 1 && tensor.is_read_only() == storage.memory().read_only)
    return storage;
  Memory memory = storage.memory();
  memory.read_only = tensor.is_read_only();
  memory.cache_policy = layout.policy;
  return {std::move(memory), storage.type(),
          storage.byte_offset() + layout.offset * size_of(storage.type()), layout.shape,
          layout.strides};
}

bool is_exposed(Storage& storage) {
  const std::scoped_lock lock{storage};
  return storage.is_exposed();
}

/// It needs the storage's lock, and its present version must be stored.
View export_from(Storage& storage, const Tensor& tensor) {
  const View& memory = *storage.node->memory;
  const std::shared_ptr<void>& owner = memory.memory().owner;
  if (storage.exported.owner_before(owner) || owner.owner_before(storage.exported))
    storage.exported = owner;
  return view_in(memory, tensor);
}

Tensor along_other_axes(const Tensor& tensor, const View& changed) {
  return {tensor.storage(), layout_of(changed), tensor.is_read_only()};
}

}  // namespace

Tensor array::assigned_number(const Tensor& target, const Operand& number) {
  if (is_integer(target.type())) {
    const auto* const real = std::get_if<double>(&number.number());
    const Constant whole =
        real ? std::trunc(*real)
             : std::visit([](auto given) { return Constant{given}; }, number.number());
    if (real || !number.type()) ops::chunk_of("assign", target.type(), whole);
  }
  return cast_into(target.device(), number, target.type(), contiguous_layout({}));
}

// By value, so that a view that is moved in ends here, and does not count as a live one.
Tensor::Tensor(View view)  // NOLINT(performance-unnecessary-value-param)
    : storage_{make_pooled<Storage>(view.device(), node_in(whole_memory_of(view)))},
      layout_{is_whole(view) ? storage_->node->layout : layout_of(view)},
      is_read_only_{view.memory().read_only} {
  storage_->exported = view.memory().owner;
}

Type Tensor::type() const { return storage_->type; }
Device Tensor::device() const { return storage_->device; }
const Extents& Tensor::shape() const { return layout_->shape; }
const Extents& Tensor::strides() const { return layout_->strides; }
Index Tensor::size() const { return layout_->size; }
bool Tensor::is_contiguous() const { return as_view(*layout_).is_contiguous(); }

bool Tensor::is_scalar() const { return storage_->is_scalar && rank() == 0; }

Tensor Tensor::slice(Index start, Index count, Index step, int axis) const {
  return along_other_axes(*this, as_view(*layout_).slice(start, count, step, axis));
}

Tensor Tensor::at(Index index, int axis) const {
  return along_other_axes(*this, as_view(*layout_).at(index, axis));
}

Tensor Tensor::permute(const Extents& axes) const {
  return along_other_axes(*this, as_view(*layout_).permute(axes));
}

Tensor Tensor::transposed() const {
  return along_other_axes(*this, as_view(*layout_).transposed());
}

Tensor Tensor::broadcast_to(const Extents& shape) const {
  return {storage_, layout_of(as_view(*layout_).broadcast_to(shape)), true};
}

Tensor Tensor::with_policy(CachePolicy policy) const {
  return along_other_axes(*this, headrace::with_policy(as_view(*layout_), policy));
}

std::optional<Tensor> Tensor::try_reshape(const Extents& shape) const {
  const std::optional<View> reshaped = as_view(*layout_).try_reshape(shape);
  return reshaped ? std::optional{along_other_axes(*this, *reshaped)} : std::nullopt;
}

Tensor Tensor::reshape(const Extents& shape) const {
  std::optional<Tensor> reshaped = try_reshape(shape);
  return reshaped ? *std::move(reshaped) : copy(*this).reshape(shape);
}

void Tensor::assign(const Operand& value) const {
  if (is_read_only_) detail::reject("assign", "the array is read-only");
  if (is_4_bit(type()) && value.tensor() && value.type() == type()) {
    const View bytes =
        runtime::copy_of(value.tensor()->look(), type(), device()).broadcast_to(shape());
    const View target = view();
    return runtime::run({runtime::writes(target), runtime::reads(bytes)},
                        [&](Queue& queue) { convert(queue, bytes, target); });
  }
  if (!layout_->is_dense && ops::may_repeat_elements(as_view(*layout_)))
    detail::reject("assign", "the array's strides {} repeat an element",
                   detail::to_string(strides()));
  Recording recording;
  std::optional<Tensor> source;
  if (value.tensor()) {
    source = *value.tensor();
    // Python's `x[key] += y` ends by assigning x[key] to itself.
    if (source->storage() == storage_ && source->layout()->hash == layout_->hash) return;
    while (source->rank() > rank() && source->shape()[0] == 1) source = source->at(0);
    if (source->shape() != shape() &&
        broadcast_shape("assign", shape(), source->shape()) != shape()) {
      detail::reject("assign", "a value of shape {} does not broadcast to {}",
                     detail::to_string(source->shape()), detail::to_string(shape()));
    }
    source = to_device(*source, device());
  }
  if (!source) source = assigned_number(*this, value);
  if (source->type() != type()) source = cast_in_order(*source, type());
  if (size() > 0) record_write(*this, *source);
  source.reset();  // a value that nothing holds need not be stored
  recording.finish(*this);
}

Tensor Tensor::only_element() const {
  if (size() != 1)
    detail::reject("item", "it needs one element, but the array has shape {}",
                   detail::to_string(shape()));
  return reshape({});
}

View Tensor::look() const {
  View seen = view_in(*stored_node(*this)->memory, *this);
  report_bad_indices(device());
  return seen;
}

View Tensor::view() const {
  // A report waits for the device, which filling a new array need not do.
  if (const std::scoped_lock lock{*storage_};
      std::exchange(storage_->is_blank, false) && storage_->node.use_count() == 1)
    return export_from(*storage_, *this);
  report_bad_indices(device());
  // Deferred readers may see the same memory through another array.
  if (Fused::is_open() && is_exposed(*storage_)) start_work({});
  if (const std::scoped_lock lock{*storage_};
      storage_->node.use_count() == 1 && storage_->node->is_stored)
    return export_from(*storage_, *this);
  for (;;) {
    const std::shared_ptr<Node> node = stored_node(*this);
    report_bad_indices(device());
    // The caller may write the memory, so nothing pending may still have to read it.
    if (node.use_count() > 2) start_work({});
    std::unique_lock lock{*storage_};
    if (storage_->node != node) continue;
    if (node.use_count() == 2 || storage_->is_exposed()) return export_from(*storage_, *this);
    lock.unlock();
    std::shared_ptr<Node> own = node_in(runtime::copy_of(*node->memory, type(), device()));
    lock.lock();
    if (storage_->node == node && !storage_->is_exposed()) storage_->node.swap(own);
    lock.unlock();
  }
}

}  // namespace headrace
