// poolctl shutdown, shutdown-now and drained.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <unordered_map>

#include "base/files.h"
#include "base/poll.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "client/poolctl/arguments.h"
#include "client/poolctl/commands.h"
#include "client/poolctl/describe.h"
#include "client/poolctl/printing.h"

namespace poold::ctl {
namespace {

// The daemon's process, so that a script can start the next one as soon as poolctl returns.
// One in another PID namespace, or at a TCP address, cannot be waited for.
class DaemonProcess {
 public:
  explicit DaemonProcess(const Client& client)
      : process_(static_cast<int>(syscall(
            SYS_pidfd_open, peer_of(connect_to(client.endpoint().address.socket).get()).pid, 0))) {}

  void await_exit() const {
    std::array exited{readable(process_.get())};
    while (process_ && exited[0].revents == 0) poll_until(exited);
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
      const std::string line = json_line(with_lines_for_ids(job));
      if (file_) {
        write_all(file_.get(), line, name_);
      } else {
        print(line);
      }
      ++count;
    }).value();
    if (!stranded_.empty()) {
      complain(
          "these lines were to run after jobs that are not among them and have not succeeded, so "
          "batch --jobs passes over them unless the 0 is taken out of their after_lines: " +
          ranges_of(stranded_));
    }
    if (regular_ && fsync(file_.get()) != 0) {
      throw Failure(system_failure("cannot sync " + in_quotes(name_), errno));
    }
    return count;
  }

 private:
  // An id would mean some other job to another daemon.
  v1::JobSpec with_lines_for_ids(const v1::Job& job) {
    const std::uint64_t line = lines_.size() + 1;
    v1::JobSpec spec = job.spec();
    for (const std::uint64_t id : spec.after()) {
      const auto found = lines_.find(id);
      spec.add_after_lines(found == lines_.end() ? 0 : found->second);
      if (found == lines_.end()) stranded_.push_back(line);
    }
    spec.clear_after();
    lines_.emplace(job.id(), line);
    return spec;
  }

  std::unordered_map<std::uint64_t, std::uint64_t> lines_;
  std::vector<std::uint64_t> stranded_;
  std::string name_;
  FileDescriptor file_;
  bool regular_ = false;
};

}  // namespace

int shutdown(const Client& client, const Options& options) {
  const DaemonProcess daemon(client);
  v1::ShutdownRequest request;
  request.set_wait(options.wait);
  request.set_whole_queue(options.whole_queue);
  client.shutdown(request).value();
  if (options.wait) daemon.await_exit();
  return 0;
}

int shutdown_now(const Client& client, const Options& options) {
  // If nothing is to be drained, an earlier drain's file must stay as it is.
  client.can_shut_down().value();
  const bool leaves_queue = !client.stats().value().nodes().empty() && !options.whole_queue;
  if (leaves_queue && options.output) {
    throw Failure(
        invalid_argument("the queue is shared, and would be left to the other nodes; add "
                         "--whole-queue, or leave --output out"));
  }
  v1::ShutdownNowRequest request;
  request.set_whole_queue(options.whole_queue);
  DrainFile file(options.output);
  const DaemonProcess daemon(client);
  Result<std::size_t> count =
      attempt([&] { return file.fill(std::bind_front(&Client::shutdown_now, client, request)); });
  if (!count) {
    Error error = count.error();
    error.mutable_message()->append(
        "; no job is lost: restart the daemon, and run poolctl drained");
    throw Failure(error);
  }
  daemon.await_exit();
  if (leaves_queue) complain("the queue is left to the other nodes");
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
