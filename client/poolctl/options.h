#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The command line, as typed. docs/poolctl.md describes it.
namespace poold::ctl {

using Text = std::optional<std::string>;

struct JobOptions {
  std::vector<std::string> command;
  std::vector<std::string> env;
  Text pool;
  Text cwd;
  Text input;
  Text timeout;
  Text key;
  std::optional<std::int32_t> priority;
  bool shell = false;
  std::optional<bool> wait_for_room;
};

struct BatchOptions {
  Text commands;
  Text jobs;
  std::optional<std::uint64_t> most_unfinished;
  bool null_separated = false;
  bool keep_order = false;
  bool detach = false;
};

/// Which jobs a command is about.
struct Selection {
  std::vector<std::uint64_t> ids;
  std::vector<std::string> states;
  Text pool;
  bool all = false;
  std::optional<std::uint64_t> limit;
};

struct ResizeOptions {
  std::optional<std::uint32_t> size;
  std::optional<std::uint32_t> core;
  std::optional<std::uint32_t> max;
  Text queue;
  Text queue_bytes;
  Text keep_alive;
  Text rejection;
  Text growth;
  bool reset = false;
};

struct Options {
  Text server;
  Text patience;
  bool system = false;
  bool json = false;

  JobOptions job;
  BatchOptions batch;
  Selection selection;
  ResizeOptions resize;

  bool show_env = false;
  bool follow = false;
  std::optional<std::uint64_t> tail;
  bool watch = false;
  Text interval;
  bool wait = false;
  Text output;
};

}  // namespace poold::ctl
