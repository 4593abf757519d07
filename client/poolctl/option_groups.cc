#include "client/poolctl/option_groups.h"

#include <CLI/CLI.hpp>

namespace poold::ctl {
namespace {

void add_range(std::vector<std::uint64_t>& ids, const std::string& text) {
  constexpr std::uint64_t kMostIds = 10'000'000;
  const std::size_t dash = text.find('-', 1);
  const auto first = decimal<std::uint64_t>("job id", text.substr(0, dash));
  const auto last =
      dash == std::string::npos ? first : decimal<std::uint64_t>("job id", text.substr(dash + 1));
  if (last < first || last - first >= kMostIds - ids.size()) {
    throw Failure(invalid_argument(fmt::format(
        "{} is not a range of ids that counts up, within {} in all", in_quotes(text), kMostIds)));
  }
  for (std::uint64_t step = 0; step <= last - first; ++step) ids.push_back(first + step);
}

void add_labels(App& app, std::vector<std::string>& labels, const std::string& help) {
  app.add_option("--label", labels, help)->type_name("K=V")->allow_extra_args(false);
}

}  // namespace

CLI::Option* add_text(App& app, const std::string& name, const std::string& type, Text& target,
                      const std::string& help) {
  const auto set = [name, &target](const std::string& text) {
    if (text.empty()) throw Failure(invalid_argument(name + " is empty"));
    target = text;
  };
  return app.add_option_function<std::string>(name, set, help)->type_name(type);
}

CLI::Option* add_ids(App& app, const std::string& name, std::vector<std::uint64_t>& ids,
                     const std::string& help) {
  const auto set = [&ids](const std::vector<std::string>& words) {
    for (const std::string& word : words) add_range(ids, word);
  };
  return app.add_option_function<std::vector<std::string>>(name, set, help)
      ->delimiter(',')
      ->type_name("");
}

void add_global_options(App& app, Options& options) {
  for (CLI::Option* const option :
       {add_text(app, "--server", "ADDRESS", options.server.address,
                 "unix:PATH, HOST:PORT, several with commas, or a saved name. Default: "
                 "$POOLD_SERVER, else your own daemon"),
        add_text(app, "--token-file", "FILE", options.server.token_file,
                 "A token. Default: a saved server's, else $POOLD_TOKEN"),
        add_text(app, "--ca", "FILE", options.server.ca, "The daemon's certificate, or its CA's"),
        add_text(app, "--cert", "FILE", options.server.cert, "A client certificate"),
        add_text(app, "--cert-key", "FILE", options.server.cert_key, "Its key"),
        add_text(app, "--patience", "DURATION", options.patience,
                 "How long to wait for a daemon that has gone. Default: 1m"),
        app.add_flag("--system", options.server.system, "Use the system service"),
        app.add_flag("--json", options.json, "Print JSON, one object a line")}) {
    option->group("Global options");
  }
}

void add_job_options(App& app, JobOptions& job) {
  add_text(app, "--stdin", "FILE", job.input, "The job's input; - is poolctl's own");
  add_text(app, "--timeout", "DURATION", job.timeout,
           "Stop it after this long, such as 90s or 1h30m");
  add_text(app, "--queue-timeout", "DURATION", job.queue_timeout,
           "Give up if it is queued for this long");
  add_number(app, "--attempts", job.attempts,
             "Start it up to N times, until it succeeds. Default: 1");
  add_text(app, "--retry-delay", "DURATION", job.retry_delay,
           "The first pause between them, which doubles. Default: 1s");
  add_text(app, "--delay", "DURATION", job.delay, "Queue it after this long");
  add_text(app, "--at", "TIME", job.at, "Queue it then, such as 03:00 or 2030-07-01T09:30")
      ->excludes("--delay");
  add_ids(app, "--after", job.after, "Queue it once these jobs have succeeded, such as 4,7-9")
      ->type_name("ID")
      ->allow_extra_args(false);
  add_labels(app, job.labels, "For finding it again");
  add_number(app, "--priority", job.priority, "Higher starts first. Default: 0");
  add_text(app, "--key", "KEY", job.key, "Submitting again with this key makes no second job");
  app.add_flag_function(
      "--wait-for-room,!--no-wait-for-room",
      [&job](std::int64_t count) { job.wait_for_room = count > 0; },
      "If the pool is full, wait instead of being rejected");
}

void add_command_options(App& app, JobOptions& job) {
  app.prefix_command();
  add_job_options(app, job);
  add_text(app, "--pool", "NAME", job.pool, "The pool to run in");
  app.add_option("--env", job.env, "Set a variable, or pass yours on")
      ->type_name("K[=V]")
      ->allow_extra_args(false);
  add_text(app, "--cwd", "DIR", job.cwd, "The directory to run in");
  app.add_flag("--shell", job.shell, "Run the command with /bin/sh");
  add_text(app, "--memory", "SIZE", job.memory, "Kill it if it needs more, such as 512M");
  add_text(app, "--cpus", "N", job.cpus, "Give it at most this many processors' time, such as 0.5");
  add_number(app, "--processes", job.processes,
             "Let it have at most this many processes and threads");
}

void add_batch_options(App& app, BatchOptions& batch, JobOptions& job) {
  CLI::Option* const commands = add_text(app, "--commands", "FILE", batch.commands,
                                         "Run each line of FILE as a shell command");
  add_text(app, "--jobs", "FILE", batch.jobs, "Run each line of FILE as a JSON job spec")
      ->excludes(commands);
  add_text(app, "--handler", "NAME", job.handler,
           "Call it with each line, and print each result as a line")
      ->excludes(commands)
      ->excludes("--jobs");
  add_text(app, "--name", "NAME", batch.name,
           "Run again with this name, it goes on where it left off");
  app.add_flag("-0,--null", batch.null_separated, "Lines end with NUL, as from find -print0");
  add_number(app, "-j", batch.most_unfinished, "Keep at most N jobs unfinished");
  app.add_flag("-k,--keep-order", batch.keep_order, "Print outputs in the order of the input");
  app.add_flag("--detach", job.detach, "Print the ids, and do not wait");
}

void add_filters(App& app, Selection& selection) {
  app.add_option("--state", selection.states, "Only jobs in these states, such as queued,running")
      ->type_name("STATE")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_text(app, "--pool", "NAME", selection.pool, "Only jobs of this pool");
  add_labels(app, selection.labels, "Only jobs with this label");
  app.add_flag("--all", selection.all, "Every job");
}

void add_resize_options(App& app, ResizeOptions& resize) {
  CLI::Option* const size = add_number(app, "--size", resize.size, "Set both core and max");
  add_number(app, "--core", resize.core, "Workers that start before anything is queued")
      ->excludes(size);
  add_number(app, "--max", resize.max, "The most jobs that run at once")->excludes(size);
  add_text(app, "--queue", "N", resize.queue, "The most jobs that wait, or 'unbounded'");
  add_text(app, "--queue-bytes", "SIZE", resize.queue_bytes,
           "The most bytes that wait, such as 256MiB");
  add_text(app, "--keep-alive", "DURATION", resize.keep_alive, "How long extra workers stay idle");
  add_text(app, "--rejection", "POLICY", resize.rejection,
           "abort, caller-runs, discard or discard-oldest");
  add_text(app, "--growth", "ORDER", resize.growth, "queue-first or eager");
  app.add_flag("--reset", resize.reset, "Go back to the config file's settings");
}

}  // namespace poold::ctl
