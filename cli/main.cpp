#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>

#include "bench/harness.hpp"
#include "commands.hpp"
#include "common/failure.hpp"
#include "headrace/version.hpp"
#include "replay/replay.hpp"

namespace headrace::cli {
namespace {

constexpr const char* device_help = "cpu, cuda:0, hip:0, opencl:1, or a GPU's number";
constexpr const char* problem_group = "Problem";
constexpr const char* array_group = "For map, reduce, scan, pool and conv";

void add_check_command(CLI::App& app, CheckOptions& options) {
  CLI::App& command = *app.add_subcommand(
      "check", "Test every operation on a device, and write a file of the results");
  command.option_defaults()->always_capture_default();
  command.add_option("--device", options.device, device_help);
  command.add_option("-o,--output", options.output, "The file to attach to a report");
  command.add_option("--match", options.match, "Keep the cases whose names hold one of these");
  command.add_option("--case_seconds", options.case_seconds, "The time limit of one case")
      ->check(CLI::Range(0.001, 1e6));
  command.callback([&options] { check_device(options); });
}

void add_devices_command(CLI::App& app, DevicesOptions& options) {
  CLI::App* command =
      app.add_subcommand("devices", "List the devices, and why a back end is absent");
  command->add_flag("--measure", options.measure,
                    "Add read, fill and copy bandwidth, and the caches' own");
  command->add_option("--format", options.format)->check(CLI::IsMember({"table", "json"}));
  command->callback([&options] { list_devices(options); });
}

void add_tune_command(CLI::App& app, TuneOptions& options) {
  CLI::App& command = *app.add_subcommand("tune", "Search for a device's fastest kernel settings");
  command.option_defaults()->always_capture_default()->take_last();
  command.add_option("--device", options.device, device_help);
  command.add_option("--budget", options.budget_seconds, "Seconds to search for");
  command.add_option("-f,--family", options.families,
                     "Kernel families or BLAS routines, as in hpmv,map [all]");
  command.add_option("-r,--precision", options.types, "Types, as in f32,c64 or s,z [all]");
  command.add_option("--size", options.sizes, "Any of small,medium,large [all]");
  command.add_option("-o,--output", options.output,
                     "A .json file or a folder [where the library looks]");
  command.add_flag("--audit", options.audit, "Time the entries in use again, and change nothing")
      ->excludes("--budget", "--output");
  command.callback([&options] { (options.audit ? audit_tuning : tune_device)(options); });
}

void add_report_command(CLI::App& app, ReportOptions& options) {
  CLI::App& command = *app.add_subcommand("report", "Draw results as one page, or as charts");
  command
      .add_option("files", options.files,
                  "Output of headrace bench, hipblas-bench or rocblas-bench")
      ->required();
  command.add_option("-o,--output", options.output,
                     "The page [report.html, unless --svg is given]");
  command.add_option("--svg", options.svg_folder, "A folder for one file of each chart");
  command.add_option("--title", options.title, "The page's heading");
  command.callback([&options] { write_report(options); });
}

void add_problem_flags(CLI::App& command, BenchOptions& options) {
  BlasFlags& blas = options.blas;
  const auto add = [&](const char* names, auto& value, const char* help) {
    return command.add_option(names, value, help)->group(problem_group);
  };
  const auto one_of = [](std::vector<std::string> letters) {
    return CLI::IsMember(std::move(letters), CLI::ignore_case);
  };
  add("-f,--function", options.functions,
      "Routines, as in gemv,hpmv,spr_strided_batched; or map, reduce, scan, pool or conv");
  add("-r,--precision", blas.precisions,
      "s, d, c, z, h or f32_r, f64_r, f32_c, f64_c, f16_r, bf16_r; as in c,z [f32_r]");
  add("-m,--sizem", blas.m, "Rows of a general matrix, or tbmv's size; as -n [128]");
  add("-n,--sizen", blas.n, "Sizes and ranges, as in 1000,2048:20480:2048 [128]");
  add("-k,--sizek", blas.k, "Diagonals beside the main one, in a band's triangle; as -n [128]");
  add("--kl", blas.kl, "gbmv's diagonals below the main one; as -n [128]");
  add("--ku", blas.ku, "gbmv's diagonals above the main one; as -n [128]");
  add("--uplo", blas.uplo, "The stored triangle: U, L or U,L");
  add("--transposeA", blas.transposes, "N, T or C, or several, as in N,T");
  add("--diag", blas.diagonals, "N, U (unit) or N,U");
  add("--lda", blas.lda, "Elements between columns [the fewest]");
  add("--batch_count", blas.batch_count, "Members of a batch");
  add("--stride_a", blas.stride_a, "Elements between the matrices of a batch [the fewest]");
  add("--stride_x", blas.stride_x, "The same for x");
  add("--stride_y", blas.stride_y, "The same for y");
  add("--incx", blas.incx, "Increment of x");
  add("--incy", blas.incy, "Increment of y");
  add("--alpha", blas.alpha[0], "Real part of alpha");
  add("--alphai", blas.alpha[1], "Imaginary part of alpha");
  add("--beta", blas.beta[0], "Real part of beta");
  add("--betai", blas.beta[1], "Imaginary part of beta");
  add("--offset", options.offset, "Start every operand this many elements into its allocation");
  add("--initialization", blas.initialization, "The data")
      ->transform(one_of({"hpl", "rand_int", "trig_float"}));
}

void add_suite_flags(CLI::App& command, BenchOptions& options) {
  CLI::Option* suite =
      command.add_option("--suite", options.suite, "Run a speed table; --lines narrows it")
          ->check(CLI::IsMember(suite_names()));
  for (const char* name : {"-m", "-k", "--kl", "--ku", "--uplo", "--transposeA", "--diag", "--lda",
                           "--batch_count", "--stride_a", "--stride_x", "--stride_y"}) {
    suite->excludes(name);
  }
  command.add_option("--lines", options.lines, "Lines of the suite's table, as in large,band")
      ->needs(suite);
  command
      .add_option("--match", options.match,
                  "Keep the suite's rows whose names hold one of these, as in u8,pool")
      ->needs(suite);
  command
      .add_option("--array_mib", options.array_mib,
                  "Size of a suite's arrays, but for level2 [1024; 256 on a CPU, and in shapes]")
      ->needs(suite)
      ->default_str("")
      ->check(CLI::Range(0.01, 1e6));
  command.add_option("--seed", options.seed, "Draws the shapes suite's rows")->needs(suite);
  command.add_option("--count", options.count, "Rows of the shapes suite")
      ->needs(suite)
      ->check(CLI::Range(1, 10'000));
  command.add_option("--min_mb", options.min_mb, "Leave out rows that move fewer megabytes");
}

void add_array_flags(CLI::App& command, ArrayFlags& options) {
  CLI::Option* suite = command.get_option("--suite");
  const auto add = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->group(array_group)->excludes(suite);
  };
  add("--expr", options.expr, "The text, as in 'y = a*x + b'");
  add("--in", options.inputs,
      "Arrays as NAME=TYPE:SHAPE[:ORDER], and numbers: x=f32:64x100:1,0 a=2")
      ->take_all()
      ->default_str("");
  add("--out", options.outputs, "Arrays as for --in, or the name of an input that is also written")
      ->take_all()
      ->default_str("");
  add("--axes", options.axes, "Of a reduction, as in 0,2 [all]; or of a scan [-1]");
  command.add_flag("--exclusive", options.exclusive, "An exclusive scan")
      ->group(array_group)
      ->excludes(suite);
  add("--pool", options.pool, "The kind of pooling")
      ->check(CLI::IsMember({"max", "average", "global_max", "global_average"}));
  add("--window", options.window, "Pooling's window, as in 3 or 3x5");
  add("--stride", options.stride, "As --window [pool: the window; conv: 1]");
  add("--padding", options.padding, "As --window");
  add("--dilation", options.dilation, "Of a convolution, as --window");
  add("--groups", options.groups, "Of a convolution");
}

/// So that a hipblas-bench command line runs as it is.
void add_compatible_flags(CLI::App& command, BenchOptions& options) {
  const char* group = "Accepted from hipblas-bench";
  for (const char* name : {"--a_type", "--b_type", "--c_type", "--d_type", "--compute_type"}) {
    const auto set = [&options, name](const std::string& type) {
      options.blas.operand_types[name] = type;
    };
    command.add_option_function<std::string>(name, set, "Must match -r")->group(group);
  }
  command.add_option("--api")->description("No effect")->check(CLI::Number)->group(group);
  command.add_flag("--atomics_not_allowed")->description("No effect: there are none")->group(group);
}

void add_file_flags(CLI::App& command, BenchOptions& options) {
  CLI::Option* yaml = command
                          .add_option("--yaml", options.yaml,
                                      "Run a hipBLAS suite or a rocBLAS profile log; - is stdin")
                          ->excludes("--suite");
  command.add_option("--replay", options.log, "Run a log of bench command lines; - is stdin")
      ->excludes("--suite", yaml);
}

void add_bench_flags(CLI::App& command, BenchOptions& options) {
  command.option_defaults()->always_capture_default()->take_last();
  add_problem_flags(command, options);
  add_suite_flags(command, options);
  add_file_flags(command, options);
  add_array_flags(command, options.arrays);
  command.add_option("--device", options.device, device_help);
  command
      .add_option("--parallel_devices", options.parallel_devices,
                  "Run at once on this many devices of the back end of --device")
      ->check(CLI::Range(0, 1024));
  command.add_option(
      "--cache", options.cache,
      "default, streaming, bypass-l1, write-through or keep; or all, to compare them");
  command.add_option("-i,--iters", options.timer.samples, "Timed calls")
      ->check(CLI::Range(1, 10'000'000));
  command.add_option("-j,--cold_iters", options.timer.warmups, "Calls before timing")
      ->check(CLI::Range(0, 10'000'000));
  command.add_flag("--warm", options.timer.warm, "Mean of back-to-back calls, with no eviction");
  command.add_flag("--peer", options.peer,
                   "Also time cuBLAS, hipBLAS, CLBlast, the system BLAS or cuRAND");
  command
      .add_option("--peer_ms", options.peer_ms,
                  "Time a slow peer fewer times, to fit this in a row")
      ->check(CLI::Range(0.0, 1e9));
  command.add_option("-v,--verify", options.verify,
                     "1 checks against a higher-precision reference");
  command
      .add_option("--verify_sample", options.verify_sample,
                  "With -v 1, check only this many outputs; 0 is all")
      ->check(CLI::Range(0, 1'000'000));
  command.add_option("--format", options.format)
      ->check(CLI::IsMember({"table", "csv", "hipblas", "json"}));
  command.add_flag("--log_function_name", options.log_function_name, "For --format hipblas");
  command.add_flag("--log_datatype", options.log_datatype, "For --format hipblas");
  add_compatible_flags(command, options);
}

/// Gives the file's calls the flags of the command line, from the same definitions.
void replay_file(const CLI::App& command, const BenchOptions& options) {
  for (const CLI::Option* flag : command.get_options()) {
    const bool names_problem = flag->get_group() == problem_group ||
                               flag->get_group() == array_group ||
                               options.blas.operand_types.contains(flag->get_name());
    if (names_problem && flag->count() > 0) {
      stop("{} cannot go with --yaml or --replay, whose file gives the problems", flag->get_name());
    }
  }
  CLI::App parser;
  parser.set_help_flag();
  BenchOptions flags;
  add_bench_flags(parser, flags);
  ReplayOptions replay;
  replay.parse = [&](const std::vector<std::string>& words) -> ParsedFlags {
    flags = {};
    try {
      parser.parse(std::vector<std::string>{words.rbegin(), words.rend()});
    } catch (const CLI::ParseError& error) {
      return {flags, error.what()};
    }
    return {flags, ""};
  };
  if (command.count("--iters") > 0) replay.samples = options.timer.samples;
  if (command.count("--cold_iters") > 0) replay.warmups = options.timer.warmups;
  run_replay(options, replay);
}

void add_bench_command(CLI::App& app, BenchOptions& options) {
  CLI::App& command = *app.add_subcommand("bench", "Time routines beside the roof and a peer");
  add_bench_flags(command, options);
  command.callback([&command, &options] {
    if (options.compares_policies() && options.format == "hipblas") {
      stop("--cache all needs columns that --format hipblas lacks");
    }
    if (options.suite != "shapes" && command.count("--seed") + command.count("--count") > 0) {
      stop("--seed and --count are for --suite shapes");
    }
    options.reads_file() ? replay_file(command, options) : run_bench(options);
  });
}

void add_random_command(CLI::App& app, RandomOptions& options) {
  CLI::App& command = *app.add_subcommand("random", "Write an engine's words to stdout");
  command.option_defaults()->always_capture_default()->take_last();
  command.add_option("--engine", options.engine,
                     "philox4x32-10, philox4x32-7, threefry4x32-20 or philox4x64-10");
  command.add_option("--seed", options.seed, "Any 64 bits, in decimal or after 0x");
  command.add_option("--stream", options.stream, "One of the seed's streams, as --seed");
  command.add_option_function<std::string>(
      "--count", [&options](const std::string& text) { options.count = text; },
      "Stop after this many bytes [never]");
  command.add_flag("--raw", options.raw, "Little-endian bytes, and not a word in hex on each line");
  command.add_option("--device", options.device, "As for bench. The output is the same on any");
  command.callback([&options] { write_random_words(options); });
}

void run(int argc, char** argv) {
  CLI::App app{"Headrace runs memory-bound operations at the speed of memory.", "headrace"};
  app.set_version_flag("--version", std::string{version()});
  app.require_subcommand(0, 1);
  DevicesOptions devices;
  BenchOptions bench;
  TuneOptions tune;
  ReportOptions report;
  CheckOptions check;
  RandomOptions random;
  add_devices_command(app, devices);
  add_bench_command(app, bench);
  add_tune_command(app, tune);
  add_report_command(app, report);
  add_check_command(app, check);
  add_random_command(app, random);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty())
      stop("name a command: devices, bench, tune, report, check or random; see --help");
  } catch (const CLI::Success& request) {
    app.exit(request);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) stop("cannot write the output");
}

}  // namespace
}  // namespace headrace::cli

int main(int argc, char** argv) {
  try {
    headrace::cli::run(argc, argv);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "headrace: %s\n", error.what());
    return 1;
  }
}
