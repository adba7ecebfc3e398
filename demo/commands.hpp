#pragma once

// Each function adds one subcommand. A subcommand fails by throwing: CLI::RuntimeError if it has
// reported the cause itself, and otherwise an exception whose message is that cause.

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace cudasift::demo {

void add_devices_command(CLI::App& program);
void add_extract_command(CLI::App& program);
void add_match_command(CLI::App& program);
void add_pairs_command(CLI::App& program);
void add_colmap_command(CLI::App& program);
void add_bench_command(CLI::App& program);

}  // namespace cudasift::demo
