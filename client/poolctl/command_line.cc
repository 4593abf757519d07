#include "client/poolctl/command_line.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <map>

#include "base/text.h"

namespace poold::ctl {
namespace {

using App = CLI::App;

// CLI11 would read 010 as eight, and -1 as the largest unsigned number.
template <class Number>
Number decimal(const std::string& name, const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) return number;
  throw Failure(invalid_argument(
      fmt::format("{}: {} is {}", name, in_quotes(text),
                  error == std::errc::result_out_of_range ? "out of range"
                  : std::is_signed_v<Number>              ? "not a whole number"
                                                          : "not a whole number of 0 or more")));
}

template <class Number>
CLI::Option* add_number(App& app, const std::string& name, std::optional<Number>& target,
                        const std::string& help) {
  const auto set = [name, &target](const std::string& text) {
    target = decimal<Number>(name, text);
  };
  return app.add_option_function<std::string>(name, set, help)->type_name("N");
}

CLI::Option* add_text(App& app, const std::string& name, const std::string& type, Text& target,
                      const std::string& help) {
  const auto set = [name, &target](const std::string& text) {
    if (text.empty()) throw Failure(invalid_argument(name + " is empty"));
    target = text;
  };
  return app.add_option_function<std::string>(name, set, help)->type_name(type);
}

CLI::Option* add_ids(App& app, Selection& selection, const std::string& help) {
  const auto set = [&selection](const std::vector<std::string>& ids) {
    for (const std::string& id : ids) selection.ids.push_back(decimal<std::uint64_t>("job id", id));
  };
  return app.add_option_function<std::vector<std::string>>("ID", set, help)->type_name("");
}

void add_global_options(App& app, Options& options) {
  for (CLI::Option* const option :
       {add_text(
            app, "--server", "ADDRESS", options.server.address,
            "unix:PATH, HOST:PORT or a saved name. Default: $POOLD_SERVER, else your own daemon"),
        add_text(app, "--token-file", "FILE", options.server.token_file,
                 "A token. Default: $POOLD_TOKEN"),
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

// Those that a handler call takes too.
void add_job_options(App& app, JobOptions& job) {
  add_text(app, "--stdin", "FILE", job.input, "The job's input; - is poolctl's own");
  add_text(app, "--timeout", "DURATION", job.timeout,
           "Stop it after this long, such as 90s or 1h30m");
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

class Parser {
 public:
  explicit Parser(Options& options) : options_(options) {
    app_.set_version_flag("--version", "poolctl " POOLD_VERSION);
    app_.require_subcommand(0, 1)->allow_extras();
    add_global_options(app_, options_);
    add_submitting();
    add_inspecting();
    add_administering();
    add_tokens();
    add_servers();
  }

  Command parse(std::span<char*> arguments) {
    if (arguments.size() > 1 && arguments[1] == std::string_view("--complete")) {
      print_what_may_follow(arguments.subspan(2));
      return nullptr;
    }
    // What follows `--` is the job's, and no parser's to interpret.
    const auto dashes = std::ranges::find(arguments, std::string_view("--"));
    try {
      app_.parse(static_cast<int>(dashes - arguments.begin()), arguments.data());
    } catch (const CLI::Success& asked_for_help) {
      app_.exit(asked_for_help);
      return nullptr;
    } catch (const CLI::ParseError& error) {
      refuse(printable(error.what()));
    }
    const App* const chosen = &innermost();
    if (!commands_.contains(chosen) || !app_.remaining().empty()) {
      const App& parent = app_.remaining().empty() ? *chosen : app_;
      if (parent.remaining().empty()) refuse("a subcommand is needed");
      refuse_word(parent, parent.remaining().front());
    }
    std::vector<std::string>& command = options_.job.command = chosen->remaining();
    if (!command.empty() && command.front().starts_with('-')) refuse_word(*chosen, command.front());
    if (dashes != arguments.end()) {
      command.insert(command.end(), command.empty() ? std::next(dashes) : dashes, arguments.end());
    }
    if (!command.empty() && !chosen->get_prefix_command()) refuse("it takes nothing after --");
    return commands_.at(chosen);
  }

 private:
  // For the shells' completions: the subcommands and options, one to a line.
  void print_what_may_follow(std::span<char*> words) const {
    const App* app = &app_;
    for (const std::string_view word : words) {
      if (word == "--") return;
      for (const App* const known : app->get_subcommands(nullptr)) {
        if (known->get_name() == word) app = known;
      }
    }
    for (const App* const known : app->get_subcommands(nullptr))
      fmt::print("{}\n", known->get_name());
    for (const CLI::Option* const option : app->get_options()) {
      for (const std::string& name : option->get_lnames()) fmt::print("--{}\n", name);
    }
  }

  [[nodiscard]] const App& innermost() const {
    const App* app = &app_;
    while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
    return *app;
  }

  [[noreturn]] void refuse(const std::string& problem) const {
    std::string words;
    for (const App* app = &innermost(); app != nullptr; app = app->get_parent())
      words.insert(0, app->get_name() + " ");
    throw Failure(invalid_argument(fmt::format("{}; see {}--help", problem, words)));
  }

  [[noreturn]] void refuse_word(const App& parent, const std::string& word) const {
    if (word.starts_with('-')) refuse("there is no option " + in_quotes(word));
    std::vector<std::string_view> names;
    for (const App* const known : parent.get_subcommands(nullptr))
      names.emplace_back(known->get_name());
    refuse(fmt::format("there is no subcommand {}; the nearest is '{}'", in_quotes(word),
                       nearest(word, names)));
  }

  App& add_group(const std::string& name, const std::string& help) {
    App& group = *app_.add_subcommand(name, help)->require_subcommand(0, 1);
    add_global_options(group, options_);
    return group;
  }

  App& add(const std::string& name, Command command, const std::string& help,
           const std::string& example, App* group = nullptr) {
    App& subcommand = *(group == nullptr ? app_ : *group).add_subcommand(name, help);
    subcommand.allow_extras(false)->footer("Example:\n  " + example + "\n");
    add_global_options(subcommand, options_);
    commands_[&subcommand] = command;
    return subcommand;
  }

  void add_submitting() {
    add_command_options(add("run", run, "Run a command, stream its output, and exit as it does",
                            "poolctl run --timeout 10m -- make -C docs"),
                        options_.job);
    add_command_options(add("submit", submit, "Queue a command, and print the job's id",
                            "poolctl submit -- gzip -k big.log"),
                        options_.job);
    App& calling = add("call", call, "Call a handler with stdin, and print its result",
                       "poolctl call thumbnail < big.png > small.png");
    add_text(calling, "HANDLER", "", options_.job.handler, "Its name")->required();
    calling.add_flag("--detach", options_.job.detach, "Print the id, and do not wait");
    add_job_options(calling, options_.job);
    App& many =
        add("batch", batch, "Run a job for each line of input, with {} standing for the line",
            "find . -name '*.png' | poolctl batch -- convert {} {.}.jpg");
    add_batch_options(many, options_.batch, options_.job);
    add_command_options(many, options_.job);
  }

  void add_inspecting() {
    Selection& selection = options_.selection;
    App& waiting =
        add("wait", wait, "Wait for jobs, and exit 0 if they all succeeded", "poolctl wait 17 18");
    add_ids(waiting, selection, "The jobs");
    add_filters(waiting, selection);

    App& showing = add("show", show, "Show one job", "poolctl show 17");
    add_ids(showing, selection, "The job")->required()->expected(1);
    showing.add_flag("--env", options_.show_env, "Show its environment too");

    App& listing =
        add("list", list, "List jobs, newest first", "poolctl list --state failed,timed-out");
    add_filters(listing, selection);
    add_number(listing, "--limit", selection.limit, "The most to list. Default: 50")
        ->excludes("--all");

    App& reading =
        add("logs", logs, "Print a job's stdout and stderr", "poolctl logs -f --tail 20 17");
    add_ids(reading, selection, "The job")->required()->expected(1);
    reading.add_flag("-f,--follow", options_.follow, "Go on until the job has finished");
    add_number(reading, "--tail", options_.tail, "Only the last N lines of each");

    App& cancelling =
        add("cancel", cancel, "Cancel jobs", "poolctl cancel --pool video --state queued");
    add_ids(cancelling, selection, "The jobs");
    add_filters(cancelling, selection);
  }

  void add_administering() {
    App& watching = add("stats", stats, "Show each pool's statistics", "poolctl stats --watch");
    add_text(watching, "--pool", "NAME", options_.selection.pool, "Only this pool");
    watching.add_flag("--watch", options_.watch, "Print them again at every interval");
    add_text(watching, "--interval", "DURATION", options_.interval, "Default: 1s")
        ->needs("--watch");

    App& resizing = add("resize", resize, "Change a pool, in one step or not at all",
                        "poolctl resize --core 4 --max 16 --queue 100");
    add_text(resizing, "--pool", "NAME", options_.selection.pool, "Default: default");
    add_resize_options(resizing, options_.resize);

    add("shutdown", shutdown, "Stop the daemon once the queued jobs have run",
        "poolctl shutdown --wait")
        .add_flag("--wait", options_.wait, "Return when the daemon has exited");

    for (App* const draining :
         {&add("shutdown-now", shutdown_now,
               "Cancel the running jobs, print the queued ones, and stop the daemon",
               "poolctl shutdown-now --output left.jsonl"),
          &add("drained", drained, "Print the jobs of the last shutdown-now again",
               "poolctl drained | poolctl batch --jobs -")}) {
      add_text(*draining, "--output", "FILE", options_.output,
               "Write them here, for your eyes only");
    }
  }

  void add_tokens() {
    App& group = add_group("token", "Create, list and revoke tokens for remote clients");
    App& creating = add("create", create_token, "Create a token, and print it this once",
                        "poolctl token create ci --role run > ci.token", &group);
    add_text(creating, "NAME", "", options_.name, "Whose it is")->required();
    add_text(creating, "--role", "ROLE", options_.role, "read, call, run or admin")->required();
    add("list", list_tokens, "List the tokens", "poolctl token list", &group);
    App& revoking = add("revoke", revoke_token, "Revoke the tokens of a name, and end their calls",
                        "poolctl token revoke ci", &group);
    add_text(revoking, "NAME", "", options_.name, "Whose they are")->required();
    add_text(revoking, "--id", "ID", options_.token_id, "Only this one, from poolctl token list");
  }

  void add_servers() {
    App& group = add_group("server", "Save remote daemons under names, for --server");
    App& adding =
        add("add", add_server, "Try a daemon, and save its address and credentials",
            "poolctl server add build build.example.org:7411 --ca build.pem --token-file ci.token",
            &group);
    add_text(adding, "NAME", "", options_.name, "What to call it")->required();
    add_text(adding, "ADDRESS", "", options_.server.address, "HOST:PORT")->required();
    add("list", list_servers, "List the saved daemons", "poolctl server list", &group);
    add_text(add("remove", remove_server, "Forget one", "poolctl server remove build", &group),
             "NAME", "", options_.name, "Its name")
        ->required();
  }

  Options& options_;
  App app_{"Submits jobs to poold, follows them, and controls its pools.", "poolctl"};
  std::map<const App*, Command> commands_;
};

}  // namespace

Command parse_command_line(std::span<char*> arguments, Options& options) {
  return Parser(options).parse(arguments);
}

}  // namespace poold::ctl
