#include "client/poolctl/command_line.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "base/text.h"
#include "client/poolctl/option_groups.h"

namespace poold::ctl {
namespace {

class Parser {
 public:
  Parser(std::span<char*> arguments, Options& options) : arguments_(arguments), options_(options) {
    app_.set_version_flag("--version", "poolctl " POOLD_VERSION);
    app_.require_subcommand(0, 1)->allow_extras();
    add_global_options(app_, options_);
    add_submitting();
    add_inspecting();
    add_changing();
    add_administering();
    add_stopping();
    add_tokens();
    add_servers();
  }

  Command parse() {
    if (arguments_.size() > 1 && arguments_[1] == std::string_view("--complete")) {
      print_what_may_follow(arguments_.subspan(2));
      return nullptr;
    }
    // What follows `--` is the job's, and no parser's to interpret.
    const auto dashes = std::ranges::find(arguments_, std::string_view("--"));
    try {
      app_.parse(static_cast<int>(dashes - arguments_.begin()), arguments_.data());
    } catch (const CLI::Success& asked_for_help) {
      app_.exit(asked_for_help);
      return nullptr;
    } catch (const CLI::ExtrasError&) {  // Its message has them backwards.
      const std::string word = app_.remaining(true).front();
      refuse((word.starts_with('-') ? "there is no option " : "it has no use for ") +
             in_quotes(word));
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
    if (dashes != arguments_.end()) {
      command.insert(command.end(), command.empty() ? std::next(dashes) : dashes, arguments_.end());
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
    // To give them to every subcommand would take a tenth of a short command's time.
    if (std::ranges::count(arguments_, name) > 0) add_global_options(subcommand, options_);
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
    add_ids(waiting, "ID", selection.ids, "The jobs");
    add_filters(waiting, selection);

    App& showing = add("show", show, "Show one job", "poolctl show 17");
    add_ids(showing, "ID", selection.ids, "The job")->required();
    showing.add_flag("--env", options_.show_env, "Show its environment too");

    App& listing =
        add("list", list, "List jobs, newest first", "poolctl list --state failed,timed-out");
    add_filters(listing, selection);
    add_number(listing, "--limit", selection.limit, "The most to list. Default: 50")
        ->excludes("--all");

    App& reading =
        add("logs", logs, "Print a job's stdout and stderr", "poolctl logs -f --tail 20 17");
    add_ids(reading, "ID", selection.ids, "The job")->required();
    reading.add_flag("-f,--follow", options_.follow, "Go on until the job has finished");
    add_number(reading, "--attempt", options_.attempt, "Of this attempt. Default: the latest");
    add_number(reading, "--tail", options_.tail, "Only the last N lines of each");
  }

  void add_changing() {
    for (App* const changing :
         {&add("cancel", cancel, "Cancel jobs", "poolctl cancel --pool video --state queued"),
          &add("retry", retry, "Make new jobs from finished ones, and print their ids",
               "poolctl retry --label night=3"),
          &add("remove", remove, "Delete finished jobs, with their output",
               "poolctl remove --state succeeded")}) {
      add_ids(*changing, "ID", options_.selection.ids, "The jobs, such as 4 7-9");
      add_filters(*changing, options_.selection);
    }
  }

  void add_administering() {
    App& watching = add("stats", stats, "Show each pool's statistics", "poolctl stats --watch");
    add_text(watching, "--pool", "NAME", options_.selection.pool, "Only this pool");
    watching.add_flag("--watch", options_.watch, "Print them again at every interval");
    add_text(watching, "--interval", "DURATION", options_.interval, "Default: 1s")
        ->needs("--watch");

    App& viewing =
        add("top", top, "Watch the pools and the running jobs, full screen", "poolctl top");
    add_text(viewing, "--pool", "NAME", options_.selection.pool, "Only this pool");
    add_text(viewing, "--interval", "DURATION", options_.interval, "Default: 1s");

    App& pausing = add("pause", pause, "Start no more jobs until resume, even after a restart",
                       "poolctl pause --wait");
    pausing.add_flag("--wait", options_.wait, "Return when no job is running");
    App& resuming = add("resume", resume, "Start jobs again", "poolctl resume");
    for (App* const either : {&pausing, &resuming}) {
      add_text(*either, "--pool", "NAME", options_.selection.pool, "Default: all");
    }

    App& resizing = add("resize", resize, "Change a pool, in one step or not at all",
                        "poolctl resize --core 4 --max 16 --queue 100");
    add_text(resizing, "--pool", "NAME", options_.selection.pool, "Default: default");
    add_resize_options(resizing, options_.resize);

    for (App* const any : {&watching, &viewing, &pausing, &resuming, &resizing})
      add_text(*any, "--node", "NAME", options_.node,
               "Only this one of the daemons that share a store");
  }

  void add_stopping() {
    App& stopping = add("shutdown", shutdown, "Stop the daemon once the queued jobs have run",
                        "poolctl shutdown --wait");
    stopping.add_flag("--wait", options_.wait, "Return when the daemon has exited");
    App& halting = add("shutdown-now", shutdown_now,
                       "Cancel the running jobs, print the queued ones, and stop the daemon",
                       "poolctl shutdown-now --output left.jsonl");
    for (App* const either : {&stopping, &halting}) {
      either->add_flag("--whole-queue", options_.whole_queue,
                       "Do not leave a shared queue to the other nodes");
    }
    for (App* const draining :
         {&halting, &add("drained", drained, "Print the jobs of the last shutdown-now again",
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

  const std::span<char*> arguments_;
  Options& options_;
  App app_{"Submits jobs to poold, follows them, and controls its pools.", "poolctl"};
  std::map<const App*, Command> commands_;
};

}  // namespace

Command parse_command_line(std::span<char*> arguments, Options& options) {
  return Parser(arguments, options).parse();
}

}  // namespace poold::ctl
