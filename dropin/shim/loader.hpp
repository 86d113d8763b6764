#pragma once

// What a shim asks of the dynamic loader.

namespace headrace::dropin {

/// A symbol that a library other than the shim defines.
struct Definition {
  void* address = nullptr;

  /// Another symbol of the same library or of those that it links, or null.
  void* sibling(const char* name) const;
};

/// The definition that the code at `caller` would use without the shim: the global one, else that
/// of its own dependencies, else that of any loaded library. Its library then stays loaded.
Definition find_behind(const char* name, const void* caller);

/// Whether the loaded libraries hold different definitions of `name`, besides the shim's.
bool has_several_definitions(const char* name);

/// The server's table, or null if it cannot be loaded. The reason is then printed, once.
const void* open_server();

/// Whether this process is the child of a fork, with no exec since.
bool has_forked();

}  // namespace headrace::dropin
