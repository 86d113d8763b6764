#include "array/recorder.hpp"

#include <algorithm>
#include <memory_resource>
#include <mutex>

#include "array/cutter.hpp"
#include "array/evaluation.hpp"
#include "array/free_list.hpp"
#include "array/pending.hpp"
#include "array/region.hpp"
#include "core/environment.hpp"
#include "core/fail.hpp"
#include "headrace/framework.hpp"
#include "ops/deferred_work.hpp"
#include "runtime/buffer.hpp"

namespace headrace::array {
namespace {

constexpr int max_laziness = 8;
constexpr int max_depth = 1024;

bool fusion_of_process() {
  const std::string value = detail::environment_variable("HEADRACE_FUSION");
  if (!value.empty() && value != "on" && value != "off")
    detail::reject("HEADRACE_FUSION", "{:?} is neither on nor off", value);
  return value != "off";
}

std::atomic<bool>& fusion() {
  static std::atomic<bool> is_on = fusion_of_process();
  return is_on;
}

// Apart from the Recorder, since arrays may be dropped after a thread's objects have been
// destroyed.
thread_local Index retained_bytes = 0;  // of dropped versions that pending nodes still read
thread_local int live_arrays = 0;

void note_dropped(const std::shared_ptr<Node>& version) {
  if (version.use_count() == 1 || !version->is_stored) return;
  version->is_retained = true;
  retained_bytes += version->layout->size * size_of(version->type);
}

bool retains_too_much(Device device) {
  return retained_bytes > 0 && retained_bytes > device.info().memory_bytes / 16;
}

}  // namespace

/// One thread's pending work.
struct Recorder {
  std::vector<std::weak_ptr<Storage>> pending;
  Cutter cutter;
  Index sequence = 0;
  int open_calls = 0;
  int fused_scopes = 0;
  int composites = 0;
  bool has_counted_composite = false;
  bool reads_exposed = false;  // the outermost call does
  bool is_due = false;
};

namespace {

thread_local Recorder recorder;

void set_laziness(Node& node, Index source_size, int laziness) {
  const bool is_lazy =
      node.kind == Kind::map && node.layout->size > 4 * source_size && laziness < max_laziness;
  node.laziness = is_lazy ? laziness + 1 : 0;
  node.source_size = source_size;
}

void add_to_graph(Recorder& own, const std::shared_ptr<Storage>& storage, Node& node) {
  Index source_size = 0;
  int laziness = 0;
  for (const Input& input : std::span{node.inputs}.first(node.input_count)) {
    if (!input.node) continue;
    const Node& source = *input.node;
    const bool is_pending = !source.is_stored.load(std::memory_order_relaxed);
    const bool is_lazy = is_pending && source.laziness > 0;
    source_size = std::max(source_size, is_lazy ? source.source_size : input.layout->distinct);
    if (is_lazy) laziness = std::max<int>(laziness, source.laziness);
    if (is_pending) node.depth = std::max(node.depth, source.depth + 1);
    own.sequence = std::max(own.sequence, source.sequence);
  }
  set_laziness(node, source_size, laziness);
  node.sequence = ++own.sequence;
  const bool counts = own.composites == 0 || !std::exchange(own.has_counted_composite, true);
  own.is_due = (counts && own.cutter.is_due_after(node, live_arrays)) || own.is_due ||
               node.depth >= max_depth || retains_too_much(storage->device);
  if (own.pending.empty()) ops::deferred_work.starter = [] { start_work({}); };
  own.pending.push_back(storage);
}

/// With as many axes as are known, since it gives the points of a kernel that writes all elements.
SharedLayout layout_after_update(const Tensor& target) {
  SharedLayout before = node_of(target)->layout;
  if (before->shape.rank() >= target.rank()) return before;
  const std::optional<Extents> frame = frame_of(*target.layout(), before->size);
  if (frame && frame->rank() > before->shape.rank()) return contiguous_layout(*frame);
  return before;
}

bool is_postponed(const std::shared_ptr<Storage>& storage) {
  if (!storage) return false;
  const std::scoped_lock lock{*storage};
  return !storage->node->is_stored && storage->node->laziness == 0;
}

void start_pending_work(std::span<const Tensor> wanted, Scope scope) {
  std::array<std::byte, 8 * sizeof(Root)> room;
  std::pmr::monotonic_buffer_resource memory{room.data(), room.size()};
  std::pmr::vector<Root> roots{&memory};
  roots.reserve(8);
  for (const Tensor& tensor : wanted) roots.push_back({tensor.device(), node_of(tensor), true});
  std::vector<std::weak_ptr<Storage>>& pending = recorder.pending;
  for (const std::weak_ptr<Storage>& listed : pending) {
    const std::shared_ptr<Storage> storage = listed.lock();
    if (!storage) continue;
    const std::scoped_lock lock{*storage};
    if (!storage->node->is_stored) roots.push_back({storage->device, storage->node, false});
  }
  recorder.cutter.restart();
  recorder.is_due = false;
  retained_bytes = 0;
  try {
    // Inside hr.fused a lazy node may read exposed memory, so it cannot leave the list.
    evaluate_nodes(roots, recorder.fused_scopes > 0 ? Scope::lazy_nodes_too : scope);
  } catch (...) {
    // Each array's work is tried again when that array is needed.
    pending.clear();
    throw;
  }
  std::erase_if(pending, [&](const std::weak_ptr<Storage>& listed) {
    return (scope != Scope::look && scope != Scope::cut) || !is_postponed(listed.lock());
  });
  if (pending.empty()) ops::deferred_work.starter = nullptr;
}

}  // namespace

void evaluate_alone(Device device, std::shared_ptr<Node> node) {
  std::array roots{Root{device, std::move(node), true}};
  evaluate_nodes(roots, Scope::only_roots);
}

void note_freed(const Node& retained) {
  // The count may have been restarted since, or be another thread's.
  retained_bytes =
      std::max<Index>(retained_bytes - retained.layout->size * size_of(retained.type), 0);
}

Storage::Storage(Device its_device, std::shared_ptr<Node> first)
    : device{its_device},
      type{first->type},
      size{first->layout->size},
      is_foreign{first->is_foreign},
      node{std::move(first)} {
  ++live_arrays;
}

Storage::~Storage() {
  --live_arrays;
  note_dropped(node);
}

Recording::Recording() : recorder_{&recorder} {
  if (recorder_->open_calls++ == 0) recorder_->reads_exposed = false;
}

Recording::~Recording() { --recorder_->open_calls; }

Tensor Recording::finish(Tensor result) {
  if (recorder_->open_calls > 1) return result;
  if ((recorder_->reads_exposed && recorder_->fused_scopes == 0) ||
      !fusion().load(std::memory_order_relaxed))
    evaluate_alone(result.device(), node_of(result));
  if (recorder_->is_due && recorder_->composites == 0) start_work_if_due();
  return result;
}

std::shared_ptr<Node> make_node(Kind kind, Type type, SharedLayout layout) {
  std::shared_ptr<Node> node = make_pooled<Node>();
  node->kind = kind;
  node->type = node->operand_type = type;
  node->layout = std::move(layout);
  return node;
}

std::shared_ptr<Node> node_in(View memory) {
  std::shared_ptr<Node> node =
      make_node(Kind::map, memory.type(), contiguous_layout(memory.shape()));
  const runtime::Buffer* const buffer = runtime::buffer_of(memory);
  node->is_foreign = !buffer || !buffer->pool;
  node->memory = std::make_unique<View>(std::move(memory));
  node->is_stored.store(true, std::memory_order_relaxed);
  return node;
}

std::shared_ptr<Node> node_of(const Tensor& tensor) {
  const std::scoped_lock lock{*tensor.storage()};
  return tensor.storage()->node;
}

void add_input(Node& node, const Tensor& tensor) {
  Input& input = node.inputs[node.input_count++];
  input.layout = tensor.layout();
  Storage& storage = *tensor.storage();
  const std::scoped_lock lock{storage};
  input.node = storage.node;
  if (storage.is_exposed()) recorder.reads_exposed = true;
}

Tensor record(Device device, std::shared_ptr<Node> node) {
  SharedLayout layout = node->layout;
  if (layout->size == 0) node = node_in(runtime::allocate(device, node->type, {0}));
  Node& added = *node;
  const bool is_scalar =
      layout->shape.rank() == 0 && (added.kind != Kind::map || added.function != Elementwise::cast);
  std::shared_ptr<Storage> storage = make_pooled<Storage>(device, std::move(node));
  storage->is_scalar = is_scalar;
  if (!added.is_stored && added.kind != Kind::offset) add_to_graph(recorder, storage, added);
  return {std::move(storage), std::move(layout)};
}

void record_write(const Tensor& target, const Tensor& value) {
  Storage& storage = *target.storage();
  std::shared_ptr<Node> node = make_node(Kind::update, storage.type, nullptr);
  std::unique_lock lock{storage};
  const bool is_exposed = storage.is_exposed();
  storage.is_blank = false;
  lock.unlock();
  const bool is_whole = !is_exposed && target.layout()->is_dense && target.size() == storage.size;
  node->input_count = is_whole ? 0 : 1;
  add_input(*node, value);
  if (is_whole) node->kind = Kind::map;
  node->layout = is_whole ? target.layout() : layout_after_update(target);
  node->is_in_place = is_exposed;
  // Deferred readers may see the same memory through another array.
  if (is_exposed && recorder.fused_scopes > 0) start_work({});

  // An earlier write of the same elements need not be kept. The version before it then has two
  // readers, and may be copied, so this is only for most of an array.
  std::optional<Pending> covered;
  if (!is_whole && !is_exposed && 2 * target.size() >= storage.size)
    covered = pending_as(Kind::update, {target.storage(), node->layout});

  // Another thread may be writing other elements, so the new version follows the very latest.
  lock.lock();
  if (!is_whole) node->inputs[0] = {storage.node, target.layout()};
  if (covered && covered->node == storage.node && !covered->node->is_in_place &&
      covered->inputs[0].layout->hash == target.layout()->hash)
    node->inputs[0].node = covered->inputs[0].node;
  add_to_graph(recorder, target.storage(), *node);
  if (!is_exposed) storage.exported.reset();
  const std::shared_ptr<Node> earlier = std::exchange(storage.node, node);
  lock.unlock();
  if (!is_exposed) return note_dropped(earlier);
  try {
    evaluate_alone(storage.device, node);
  } catch (...) {
    lock.lock();
    if (storage.node == node && !node->is_stored) storage.node = earlier;
    throw;
  }
}

void start_work_if_due() {
  if (recorder.is_due) start_pending_work({}, Scope::cut);
}

void start_work(std::span<const Tensor> tensors) { start_pending_work(tensors, Scope::live_nodes); }

std::shared_ptr<Node> stored_node(const Tensor& tensor) {
  std::shared_ptr<Node> node = node_of(tensor);
  if (node->is_stored) return node;
  try {
    start_pending_work({&tensor, 1}, Scope::look);
  } catch (const Error& error) {
    // It may have been other work that found no room.
    if (error.kind() != Error::Kind::out_of_memory) throw;
  }
  if (!node->is_stored) evaluate_alone(tensor.device(), node);
  return node;
}

}  // namespace headrace::array

namespace headrace {

void evaluate(std::span<const Tensor> tensors) { array::start_work(tensors); }

Composite::Composite() {
  if (array::recorder.composites++ == 0) array::recorder.has_counted_composite = false;
}

Composite::~Composite() { array::recorder.composites -= is_open_ ? 1 : 0; }

void Composite::finish() {
  if (std::exchange(is_open_, false) && --array::recorder.composites == 0)
    array::start_work_if_due();
}

Fused::Fused() { ++array::recorder.fused_scopes; }

Fused::~Fused() {
  try {
    finish();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // Each array's work is tried again when that array is needed.
  }
}

void Fused::finish() {
  if (std::exchange(is_open_, false) && --array::recorder.fused_scopes == 0)
    array::start_pending_work({}, array::Scope::lazy_nodes_too);
}

bool Fused::is_open() { return array::recorder.fused_scopes > 0; }

bool is_fusion_on() { return array::fusion(); }

void set_fusion(bool is_on) { array::fusion() = is_on; }

}  // namespace headrace
