// What reads a user's text, for libFuzzer. HEADRACE_FUZZ names one, as do the folders of seeds/.
// Each may refuse its input, but only with the exception that stands for a clear message.

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "core/environment.hpp"
#include "headrace/headrace.hpp"
#include "lang/syntax.hpp"
#include "replay/reader.hpp"
#include "report/chart.hpp"
#include "tuning/table.hpp"

namespace headrace {
namespace {

const std::string& file_with(std::string_view text) {
  static const struct Scratch {
    ~Scratch() { unlink(path.c_str()); }
    std::string path =
        std::filesystem::temp_directory_path() / ("headrace-fuzz-" + std::to_string(getpid()));
  } scratch;
  std::ofstream{scratch.path, std::ios::binary} << text;
  return scratch.path;
}

/// A name's first letter gives its type, or makes it a number.
std::vector<Argument> inputs_of(const lang::Syntax& syntax, Queue& queue) {
  std::vector<Argument> arguments;
  for (const lang::Name& name : syntax.names) {
    if (!name.is_input) continue;
    const int kind = static_cast<unsigned char>(name.text[0]) % 21;
    if (kind >= 18) {
      arguments.push_back(kind == 18 ? Argument{name.text, -0.5}
                                     : Argument{name.text, kind == 19 ? 3 : -300});
      continue;
    }
    const View array = queue.allocate(static_cast<Type>(kind), {2, 5});
    Generator{0}.raw(queue, array);
    arguments.emplace_back(name.text, array);
  }
  return arguments;
}

template <class Form, class... Axis>
void evaluate(lang::Form form, std::string_view text, Axis... axis) try {
  static Queue queue{Device::open("cpu")};
  const Form expression{text};
  const lang::Syntax syntax = parse(lang::Source{form, text});
  std::vector<Argument> arguments = inputs_of(syntax, queue);
  for (const auto& [name, type, shape] : expression.results(arguments)) {
    if (std::ranges::count(arguments, name, &Argument::name) == 0)
      arguments.emplace_back(name, queue.allocate(type, shape));
  }
  expression(queue, arguments, axis...);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
}

void expression(std::string_view text) {
  evaluate<Map>(lang::Form::map, text);
  evaluate<Reduce>(lang::Form::reduce, text);
  evaluate<Scan>(lang::Form::scan, text, -1);
}

void results(std::string_view text) {
  const cli::report::Results read = cli::report::read_results({file_with(text)});
  page_of("", read, charts_of(read));
}

void logs(std::string_view text) {
  const auto read =
      text.starts_with('-') || text.starts_with('#') ? cli::replay::read_suite : nullptr;
  // As the command does at its first bad call; and a long suite would only take time.
  int calls = 0;
  const auto visit = [&](const cli::replay::LoggedCall&) {
    if (++calls > 200) throw std::runtime_error{"enough"};
  };
  read ? read(file_with(text), visit)
       : static_cast<void>(cli::replay::read_log(file_with(text), visit));
}

void tuning(std::string_view text) {
  using namespace detail::tuning;
  DeviceInfo gpu = Device::open("cpu").info();
  gpu.backend = Backend::cuda;
  gpu.vendor = "NVIDIA";
  gpu.is_gpu = true;
  gpu.warp_width = 32;
  gpu.max_group_size = 1024;
  const Table table{gpu, file_with(text)};
  const std::string written = text_of(read_file(file_with(text)));
  try {
    if (text_of(file_from_text(written)) == written) return;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  throw std::logic_error{"a rewritten file reads differently"};
}

}  // namespace
}  // namespace headrace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace headrace;
  static const auto target = std::map<std::string, void (*)(std::string_view)>{
      {"expression", expression},
      {"results", results},
      {"logs", logs},
      {"tuning", tuning}}.at(detail::environment_variable("HEADRACE_FUZZ"));
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
