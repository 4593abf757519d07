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
  std::vector<std::string> labels;
  std::vector<std::uint64_t> after;
  std::optional<std::uint32_t> attempts;
  Text retry_delay;
  Text queue_timeout;
  Text delay;
  Text at;
  Text handler;
  Text memory;
  Text cpus;
  std::optional<std::uint32_t> processes;
  std::optional<std::int32_t> priority;
  bool shell = false;
  std::optional<bool> wait_for_room;
  bool detach = false;
};

struct BatchOptions {
  Text commands;
  Text jobs;
  Text name;
  std::optional<std::uint64_t> most_unfinished;
  bool null_separated = false;
  bool keep_order = false;
};

/// Which jobs a command is about.
struct Selection {
  std::vector<std::uint64_t> ids;
  std::vector<std::string> states;
  std::vector<std::string> labels;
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

/// Which daemon, and how to be let in.
struct ServerOptions {
  Text address;
  Text token_file;
  Text ca;
  Text cert;
  Text cert_key;
  bool system = false;
};

struct Options {
  ServerOptions server;
  Text patience;
  bool json = false;

  JobOptions job;
  BatchOptions batch;
  Selection selection;
  ResizeOptions resize;

  bool show_env = false;
  bool follow = false;
  std::optional<std::uint64_t> tail;
  std::optional<std::uint32_t> attempt;
  bool watch = false;
  Text interval;
  bool wait = false;
  bool whole_queue = false;
  Text node;
  Text output;
  Text name;  ///< Of a token or a saved server.
  Text role;
  Text token_id;
};

}  // namespace poold::ctl
