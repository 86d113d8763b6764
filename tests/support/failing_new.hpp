#pragma once

namespace headrace::testing {

/// While it lives, the `count`-th `new` from now, on any thread, finds no memory.
class FailingNew {
 public:
  explicit FailingNew(long count);
  FailingNew(const FailingNew&) = delete;
  FailingNew& operator=(const FailingNew&) = delete;
  ~FailingNew();

  bool has_failed() const;

  /// False under a sanitizer, which has its own `new`.
  static bool works();
};

}  // namespace headrace::testing
