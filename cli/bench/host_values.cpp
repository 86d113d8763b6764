#include "bench/host_values.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "core/environment.hpp"
#include "failure.hpp"
#include "headrace/constructors.hpp"

namespace headrace::cli {
namespace {

Index bytes_in_use() {
  Index mapped_pages = 0;
  Index resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

/// A file with no name. /tmp is often memory, and /var/tmp is not.
Memory room_on_disk(Device host, Index bytes) {
  std::string folder{detail::environment_variable("TMPDIR")};
  if (folder.empty()) folder = "/var/tmp";
  const int file = open(folder.c_str(), O_TMPFILE | O_RDWR, 0600);
  int error = file < 0 ? errno : posix_fallocate(file, 0, bytes);
  void* const mapped =
      error != 0 ? MAP_FAILED : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED && error == 0) error = errno;
  if (file >= 0) close(file);
  if (error != 0) {
    stop("-v 1 copies {:.1f} GB, which fits neither in memory nor in {}: {}",
         static_cast<double>(bytes) / 1e9, folder, std::strerror(error));
  }
  return {host, mapped, bytes, false, {mapped, [bytes](void* memory) { munmap(memory, bytes); }}};
}

}  // namespace

Memory host_room(Index bytes) {
  thread_local Queue host{Device::open("cpu")};
  const bool is_large = bytes > (Index{256} << 20);
  if (is_large && bytes_in_use() + bytes > host.device().info().memory_bytes / 8 * 7)
    return room_on_disk(host.device(), bytes);
  // All the cores then take the page faults, which a download would take on one.
  return zeros(host, Type::u8, {bytes}).memory();
}

HostValues download(Queue& queue, const View& source, const Memory& room) {
  const auto bytes = static_cast<std::size_t>(source.size() * size_of(source.type()));
  queue.download(source, {static_cast<std::byte*>(room.handle), bytes});
  return HostValues{{room, source.type(), 0, {source.size()}, {1}}};
}

HostValues download(Queue& queue, const View& source) {
  return download(queue, source, host_room(source.size() * size_of(source.type())));
}

HostValues download(Queue& queue, const View& source, Run run) {
  return download(queue, source.slice(run.first, run.count));
}

std::vector<HostValues> download(Queue& queue, const View& source, const std::vector<Run>& runs) {
  const Index element = size_of(source.type());
  Index count = 0;
  for (const Run run : runs) count += run.count;
  Memory rest = host_room(count * element);
  std::vector<HostValues> copies;
  copies.reserve(runs.size());
  for (const Run run : runs) {
    copies.push_back(download(queue, source.slice(run.first, run.count), rest));
    rest.handle = static_cast<std::byte*>(rest.handle) + run.count * element;
    rest.bytes -= run.count * element;
  }
  return copies;
}

}  // namespace headrace::cli
