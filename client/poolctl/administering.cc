// poolctl stats, resize, shutdown, shutdown-now and drained.

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/enum_names.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "client/poolctl/arguments.h"
#include "client/poolctl/commands.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/printing.h"

namespace poold::ctl {
namespace {

std::string pool_of(const Options& options) {
  return text_argument("--pool", options.selection.pool.value_or(""));
}

std::string median_of(const v1::Percentiles& times) {
  return times.has_p50() ? format_duration(from_proto(times.p50())) : "-";
}

Table::Row row_of(const v1::PoolStats& pool) {
  const auto number = [](std::uint64_t value) { return std::to_string(value); };
  const v1::OutcomeCounts& ended = pool.outcomes();
  return {pool.name() + (pool.overridden().empty() ? "" : "*"),
          pool.unconfigured() ? "unconfigured" : name_of(pool.run_state()),
          number(pool.core_size()),
          number(pool.max_size()),
          number(pool.pool_size()),
          number(pool.active_count()),
          number(pool.queue_size()),
          format_capacity(pool.queue_capacity()),
          number(ended.succeeded()),
          number(ended.failed() + ended.timed_out() + ended.lost()),
          number(pool.rejected_count()),
          median_of(pool.wait_time()),
          median_of(pool.run_time())};
}

v1::PoolSettings settings_from(const ResizeOptions& resize) {
  v1::PoolSettings settings;
  if (const auto core = resize.size ? resize.size : resize.core) settings.set_core_size(*core);
  if (const auto max = resize.size ? resize.size : resize.max) settings.set_max_size(*max);
  if (resize.queue) settings.set_queue_capacity(argument("--queue", parse_capacity(*resize.queue)));
  if (resize.queue_bytes) {
    settings.set_queue_bytes(argument("--queue-bytes", parse_size(*resize.queue_bytes)));
  }
  if (resize.keep_alive) {
    *settings.mutable_keep_alive() =
        to_proto(argument("--keep-alive", parse_duration(*resize.keep_alive)));
  }
  if (resize.rejection) {
    settings.set_rejection(
        argument("--rejection", parse_enum<v1::RejectionPolicy>(*resize.rejection)));
  }
  if (resize.growth)
    settings.set_growth(argument("--growth", parse_enum<v1::Growth>(*resize.growth)));
  return settings;
}

std::vector<std::pair<const char*, std::string>> in_words(const v1::PoolSettings& settings) {
  return {{"core", std::to_string(settings.core_size())},
          {"max", std::to_string(settings.max_size())},
          {"queue", format_capacity(settings.queue_capacity())},
          {"queue-bytes", format_size(settings.queue_bytes())},
          {"keep-alive", format_duration(from_proto(settings.keep_alive()))},
          {"rejection", name_of(settings.rejection())},
          {"growth", name_of(settings.growth())}};
}

std::string changes_in(const v1::UpdatePoolResponse& response) {
  const auto before = in_words(response.before());
  const auto after = in_words(response.after());
  std::vector<std::string> changes;
  for (std::size_t index = 0; index < before.size(); ++index) {
    if (before[index] == after[index]) continue;
    changes.push_back(
        fmt::format("{} {} -> {}", before[index].first, before[index].second, after[index].second));
  }
  return changes.empty() ? "nothing changed" : fmt::format("{}", fmt::join(changes, ", "));
}

// The daemon's process, so that a script can start the next one as soon as poolctl returns.
// One in another PID namespace, or at a TCP address, cannot be waited for.
class DaemonProcess {
 public:
  explicit DaemonProcess(const Client& client)
      : process_(static_cast<int>(syscall(
            SYS_pidfd_open, peer_of(connect_to(client.endpoint().address.socket).get()).pid, 0))) {}

  void await_exit() const {
    pollfd exited{.fd = process_.get(), .events = POLLIN, .revents = 0};
    while (process_ && poll(&exited, 1, -1) < 0) {
    }
  }

 private:
  FileDescriptor process_;
};

// Stdout, or a file that is private, since the jobs' environments are in it.
class DrainFile {
 public:
  explicit DrainFile(const Text& path) {
    if (!path || *path == "-") return;
    name_ = *path;
    file_ = argument("--output", attempt([&] { return open_file(*path, O_WRONLY | O_CREAT); }));
    struct stat status{};
    regular_ = fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode);
    if (regular_ &&
        (fchmod(file_.get(), S_IRUSR | S_IWUSR) != 0 || ftruncate(file_.get(), 0) != 0)) {
      throw Failure(invalid_argument(
          system_failure("cannot make " + in_quotes(name_) + " private", errno).message()));
    }
  }

  // Returns how many jobs there were.
  std::size_t fill(const std::function<Result<>(const Client::Sink<v1::Job>&)>& fetch) {
    std::size_t count = 0;
    fetch([&](const v1::Job& job) {
      const std::string line = json_line(job.spec());
      if (file_) {
        write_all(file_.get(), line, name_);
      } else {
        print(line);
      }
      ++count;
    }).value();
    if (regular_ && fsync(file_.get()) != 0) {
      throw Failure(system_failure("cannot sync " + in_quotes(name_), errno));
    }
    return count;
  }

 private:
  std::string name_;
  FileDescriptor file_;
  bool regular_ = false;
};

}  // namespace

int stats(const Client& client, const Options& options) {
  Table table;
  if (!options.json) {
    table.add({"POOL", "STATE", "CORE", "MAX", "WORKERS", "ACTIVE", "QUEUED", "CAPACITY",
               "SUCCEEDED", "FAILED", "REJECTED", "WAIT p50", "RUN p50"});
  }
  const auto print_stats = [&](const v1::Stats& now) {
    if (options.json) return print(json_line(now));
    for (const v1::PoolStats& pool : now.pools()) {
      if (options.selection.pool || is_of_interest(pool)) table.add(row_of(pool));
    }
    table.flush();
  };
  if (options.watch) {
    const Duration interval =
        argument("--interval", parse_duration(options.interval.value_or("1s")));
    client.watch_stats(pool_of(options), interval, print_stats).value();
    return 0;
  }
  const v1::Stats now = client.stats(pool_of(options)).value();
  print_stats(now);
  for (const v1::PoolStats& pool : now.pools()) {
    if (options.json) break;
    if (!pool.problem().empty())
      print(fmt::format("! {}: {}\n", printable(pool.name()), printable(pool.problem())));
    if (pool.overridden().empty()) continue;
    print(fmt::format("* {}: {} set by resize, over the config file\n", printable(pool.name()),
                      printable(fmt::format("{}", fmt::join(pool.overridden(), ", ")))));
  }
  return 0;
}

int resize(const Client& client, const Options& options) {
  v1::UpdatePoolRequest request;
  request.set_pool(pool_of(options));
  *request.mutable_settings() = settings_from(options.resize);
  request.set_reset(options.resize.reset);
  if (!request.reset() && request.settings().ByteSizeLong() == 0) {
    throw Failure(
        invalid_argument("say what to change, such as --size 8; see poolctl resize --help"));
  }
  const v1::UpdatePoolResponse response = client.update_pool(request).value();
  print(options.json
            ? json_line(response)
            : fmt::format("{}: {}\n", options.selection.pool.value_or(std::string(kDefaultPool)),
                          changes_in(response)));
  return 0;
}

int shutdown(const Client& client, const Options& options) {
  const DaemonProcess daemon(client);
  client.shutdown(options.wait).value();
  if (options.wait) daemon.await_exit();
  return 0;
}

int shutdown_now(const Client& client, const Options& options) {
  client.stats().value();  // With no daemon, an earlier drain's file must stay as it is.
  DrainFile file(options.output);
  const DaemonProcess daemon(client);
  Result<std::size_t> count =
      attempt([&] { return file.fill(std::bind_front(&Client::shutdown_now, client)); });
  if (!count) {
    Error error = count.error();
    error.mutable_message()->append(
        "; no job is lost: restart the daemon, and run poolctl drained");
    throw Failure(error);
  }
  daemon.await_exit();
  if (options.output)
    complain(fmt::format("{} drained jobs are in {}", count.value(), printable(*options.output)));
  return 0;
}

int drained(const Client& client, const Options& options) {
  client.stats().value();
  DrainFile(options.output).fill(std::bind_front(&Client::read_drained, client));
  return 0;
}

}  // namespace poold::ctl
