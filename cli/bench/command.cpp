// From the flags to the cases, and through them on each device.

#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <set>

#include "bench/harness.hpp"
#include "common/device_flag.hpp"
#include "common/failure.hpp"
#include "common/progress.hpp"
#include "common/text.hpp"
#include "headrace/cache_policy.hpp"

namespace headrace::cli {
namespace {

/// The first takes any function that the others lack.
std::vector<Family> all_families() {
  return {blas_family(), tensor_family(), fill_family(), shapes_family()};
}

std::string memory_obstacle(const Case& chosen, const Family& family, Device device) {
  const DeviceInfo& info = device.info();
  const auto gb = [](Index bytes) { return static_cast<double>(bytes) / 1e9; };
  double total = 0;
  for (const auto& [name, bytes] : chosen.allocations()) {
    total += gb(bytes);
    if (bytes <= info.max_allocation_bytes) continue;
    return fmt::format(
        "{} does not fit in memory: it needs {:.1f} GB in one piece, and {} allows {:.1f} GB", name,
        gb(bytes), info.id, gb(info.max_allocation_bytes));
  }
  // The rest is for the roofs, the scratch and the buffer that evicts the caches.
  const double usable = gb(info.memory_bytes - 2 * roof_room(family, device));
  if (total <= usable) return "";
  return fmt::format("{} does not fit in memory: it needs {:.1f} GB, and {} has {:.1f} GB to spare",
                     chosen.name, total, info.id, usable);
}

Cases runnable_on(Device device, const BenchOptions& options, const Family& family, Cases cases) {
  std::vector<std::string> obstacles;
  std::erase_if(cases, [&](const std::shared_ptr<Case>& chosen) {
    if (static_cast<double>(chosen->bytes()) < options.min_mb * 1e6) return true;
    std::string reason = chosen->obstacle(device);
    if (reason.empty()) reason = memory_obstacle(*chosen, family, device);
    if (!reason.empty()) obstacles.push_back(reason);
    return !reason.empty();
  });
  if (!obstacles.empty()) {
    if (!options.keeps_going() || cases.empty()) stop("{}", obstacles[0]);
    warn("{} row(s) are left out, the first because {}", obstacles.size(), obstacles[0]);
  }
  if (cases.empty()) stop("the flags leave no row to run");
  return cases;
}

std::vector<Device> choose_devices(const BenchOptions& options) {
  const Device chosen = choose_device(options.device);
  if (options.parallel_devices == 0) return {chosen};
  std::vector<Device> devices;
  for (const Device device : Device::all()) {
    if (device.info().backend == chosen.info().backend) devices.push_back(device);
    if (std::ssize(devices) == options.parallel_devices) return devices;
  }
  stop("--parallel_devices: {} are wanted, and the back end of {} has {}. See `headrace devices`",
       options.parallel_devices, chosen.info().id, devices.size());
}

std::vector<CachePolicy> choose_policies(const BenchOptions& options, Device device) {
  if (options.compares_policies()) return {cache_policies.begin(), cache_policies.end()};
  return {options.cache.empty() ? Queue{device}.cache_policy() : cache_policy_named(options.cache)};
}

void run_on(Device device, BenchOptions options, const Family& family, const Cases& cases,
            Printer& printer) {
  const bool is_parallel = options.parallel_devices > 1;
  const std::string where = is_parallel ? " on " + device.info().id : "";
  const std::vector<CachePolicy> policies = choose_policies(options, device);
  const std::size_t count = cases.size() * policies.size();
  std::unique_ptr<Runner> runner;
  std::vector<std::string> wrong;
  std::size_t failures = 0;
  for (std::size_t k = 0; k < count; ++k) {
    const Case& chosen = *cases[k / policies.size()];
    const TimerOptions last = std::exchange(options.timer, chosen.timer.value_or(options.timer));
    if (!runner || last.samples != options.timer.samples || last.warmups != options.timer.warmups) {
      runner.reset();
      runner = std::make_unique<Runner>(options, family, device);
    }
    const std::string name = chosen.name + where;
    Row row;
    try {
      const Progress progress{options.format == "table" && !is_parallel,
                              fmt::format("[{}/{}] {}", k + 1, count, name)};
      row = runner->measure(chosen, policies[k % policies.size()]);
    } catch (const std::runtime_error& error) {
      if (!options.keeps_going()) throw;
      if (failures++ < 10) fmt::print(stderr, "headrace: {}: {}\n", name, error.what());
      continue;
    }
    printer.print(options, device, chosen, row);
    if (!row.check) continue;
    if (row.check->largest() > row.check->tolerance) wrong.push_back(name);
    for (const PeerTime& peer : row.peers) {
      // A peer may add in a less accurate order, so it gets more room.
      if (peer.error > 100 * row.check->tolerance) warn("{} is wrong for {}", peer.name, name);
    }
  }
  if (family.is_drawn) printer.print_summary(options);
  warn_of_ignored_tuning(device);
  if (!wrong.empty()) stop("wrong result in {} row(s), first in {}", wrong.size(), wrong[0]);
  if (failures > 0) stop("{} of {} rows failed{}", failures, count, where);
}

void check_lines(const BenchOptions& options, const auto& lines) {
  for (const std::string_view line : split(options.lines, ',')) {
    if (!options.lines.empty() && std::ranges::count(lines, line) == 0) {
      stop("--lines: {:?} is not one of {}", line, fmt::join(lines, ", "));
    }
  }
}

void refuse_blas_flags(const BenchOptions& options) {
  if (options.parallel_devices > 0) stop("--parallel_devices runs only BLAS routines");
  if (options.format == "hipblas") stop("--format hipblas is for BLAS routines");
}

void run_family(BenchOptions options, const Family& family) {
  if (family.is_drawn) {
    options.verify = 1;
    if (options.verify_sample == 0) options.verify_sample = 256;
  }
  if (!family.is_blas) refuse_blas_flags(options);
  check_lines(options, family.lines);
  Cases cases = family.choose(options, choose_device(options.device));
  const std::vector<std::string_view> parts = split(options.match, ',');
  std::erase_if(cases, [&](const std::shared_ptr<Case>& chosen) {
    const auto is_in_name = [&](std::string_view part) { return chosen->name.find(part) != npos; };
    return !list_has(options.lines, chosen->line) || std::ranges::none_of(parts, is_in_name);
  });
  run_cases(options, family, cases);
}

void run_all_suites(const BenchOptions& options, std::vector<Family> families) {
  std::erase_if(families, [](const Family& family) { return family.is_drawn; });
  if (!(options.functions + options.blas.precisions + options.blas.n + options.match).empty()) {
    stop("-f, -r, -n and --match narrow one suite; with --suite all, use --lines");
  }
  refuse_blas_flags(options);
  std::set<std::string_view> known;
  for (const Family& family : families) known.insert(family.lines.begin(), family.lines.end());
  check_lines(options, known);
  const Device device = choose_device(options.device);
  std::vector<std::string> failures;
  for (const Family& family : families) {
    std::vector<std::string_view> lines = family.lines;
    std::erase_if(lines, [&](std::string_view line) { return !list_has(options.lines, line); });
    BenchOptions one = options;
    one.lines = fmt::to_string(fmt::join(lines, ","));
    one.peer = options.peer && family.has_peer(device);
    try {
      if (!lines.empty()) run_family(one, family);
    } catch (const std::runtime_error& error) {
      failures.push_back(fmt::format("{}: {}", family.suite, error.what()));
    }
  }
  if (!failures.empty()) stop("{}", fmt::join(failures, "; "));
}

}  // namespace

std::vector<std::string> suite_names() {
  std::vector<std::string> names;
  for (const Family& family : all_families()) names.emplace_back(family.suite);
  names.emplace_back("all");
  return names;
}

void run_cases(const BenchOptions& options, const Family& family, const Cases& cases) {
  const std::vector<Device> devices = choose_devices(options);
  std::vector<Cases> chosen;
  chosen.reserve(devices.size());
  for (const Device device : devices) chosen.push_back(runnable_on(device, options, family, cases));
  Printer printer{family, devices};
  const auto run = [&](std::size_t k) { run_on(devices[k], options, family, chosen[k], printer); };
  std::vector<std::future<void>> others;
  for (std::size_t k = 1; k < devices.size(); ++k) {
    others.push_back(std::async(std::launch::async, run, k));
  }
  run(0);
  for (std::future<void>& other : others) other.get();
}

void run_bench(const BenchOptions& options) {
  if (options.offset < 0 || options.offset > max_size) {
    stop("--offset: {} is not from 0 to {}", options.offset, max_size);
  }
  const std::vector<Family> families = all_families();
  if (options.suite == "all") return run_all_suites(options, families);
  const auto found = std::ranges::find_if(families, [&](const Family& family) {
    return options.suite.empty() ? std::ranges::count(family.functions, options.functions) > 0
                                 : options.suite == family.suite;
  });
  run_family(options, found == families.end() ? families[0] : *found);
}

}  // namespace headrace::cli
