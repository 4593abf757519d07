#include "server/run/handler_process.h"

#include <fmt/core.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <tuple>
#include <utility>

#include "base/files.h"
#include "base/poll.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "server/run/exchange.h"
#include "server/run/handler_log.h"

namespace poold {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kReady = "ready\n";
// For a process that has closed its channel. A signal would hide the status that it is exiting
// with.
constexpr Duration kTimeToExit = 1s;

std::string describe(const Ending& ending) {
  if (!ending.error.empty()) return ending.error;
  if (ending.signal != 0) return "it was killed by " + signal_name(ending.signal);
  return fmt::format("it exited with status {}", ending.exit_code.value_or(0));
}

}  // namespace

HandlerProcess::HandlerProcess(std::string name, Program program)
    : name_(std::move(name)),
      program_(std::move(program)),
      doorbell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!doorbell_) throw Failure(system_failure("cannot create an eventfd", errno));
  std::tie(channel_, its_channel_) = socket_pair();
}

void HandlerProcess::attend(Shim& shim, const std::function<void()>& on_ready) {
  auto [printed, its_output] = make_pipe();
  shim.launch(program_.invocation,
              std::array{its_output.get(), its_output.get(), its_channel_.get()},
              shim::kHandlerChannel);
  its_output = {};
  its_channel_ = {};
  HandlerLog log(name_, std::move(printed));

  std::array events{readable(shim.descriptor()), readable(log.descriptor()),
                    readable(doorbell_.get()), readable(channel_.get())};
  auto& [ended, prints, rung, greets] = events;
  Deadline ready_by = deadline_after(program_.ready_timeout);
  while (ended.revents == 0) {
    poll_until(events, watch_the_time(shim, ready_by));
    if (prints.revents != 0) log.relay();
    prints.fd = log.descriptor();
    if (eventfd_t rings = 0; rung.revents != 0) eventfd_read(doorbell_.get(), &rings);
    if (greets.revents != 0 && hear_greeting()) {
      greets.fd = -1;
      if (takes_jobs()) on_ready();
    }
  }

  Ending ending = shim.collect(program_.invocation);
  ::shutdown(channel_.get(), SHUT_RDWR);
  const MutexLock lock(mutex_);
  ending_ = std::move(ending);
  ended_.notify_all();
}

// Returns when to look again.
Deadline HandlerProcess::watch_the_time(const Shim& shim, Deadline ready_by) {
  const MutexLock lock(mutex_);
  const Deadline now = Deadline::clock::now();
  if (stage_ == Stage::kStarting && now >= ready_by) {
    fault_ = "it did not send 'ready' on descriptor 3 within its ready_timeout of " +
             format_duration(program_.ready_timeout);
    dismiss(0s);
  }
  if (now >= signal_at_) {
    signal_at_ = kNever;
    shim.stop();
  }
  return stage_ == Stage::kStarting ? ready_by : signal_at_;
}

// True once there is no more of it to come.
bool HandlerProcess::hear_greeting() {
  std::array<char, 2 * kReady.size()> bytes{};
  const ssize_t count = recv(channel_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (count > 0) greeting_.append(bytes.data(), count);
  if (count > 0 && greeting_ != kReady && kReady.starts_with(greeting_)) return false;

  const MutexLock lock(mutex_);
  if (stage_ != Stage::kStarting) return true;
  if (greeting_ == kReady) {
    stage_ = Stage::kIdle;
  } else {
    if (count > 0)
      fault_ = "it sent " + in_quotes(greeting_) + " on descriptor 3, and not 'ready\\n'";
    dismiss(count > 0 ? 0s : kTimeToExit);
  }
  return true;
}

std::string HandlerProcess::problem() const {
  const MutexLock lock(mutex_);
  if (jobs_ > 0 || retired_) return {};
  return (greeting_ == kReady ? "its program ended before its first job: "
                              : "its program does not start: ") +
         (fault_.empty() ? describe(*ending_) : fault_);
}

std::optional<HandlerReply> HandlerProcess::call(std::uint64_t job_id, std::string_view payload,
                                                 const std::stop_token& stop) {
  {
    const MutexLock lock(mutex_);
    if (stage_ != Stage::kIdle) return {};
    stage_ = Stage::kBusy;
    ++jobs_;
  }
  std::variant<HandlerReply, Silence> heard;
  {
    const std::stop_callback hang_up(stop, [this] { ::shutdown(channel_.get(), SHUT_RDWR); });
    heard = exchange(channel_.get(), job_id, payload);
  }

  HandlerReply* const reply = std::get_if<HandlerReply>(&heard);
  if (stop.stop_requested()) {
    see_off(0s);
    return HandlerReply();
  }
  if (reply == nullptr && std::get<Silence>(heard) == Silence::kNeverSent) {
    {
      const MutexLock lock(mutex_);
      --jobs_;
    }
    see_off(kTimeToExit);
    return {};
  }
  if (reply == nullptr)
    return HandlerReply{.data =
                            "its handler crashed, or closed descriptor 3: " + see_off(kTimeToExit)};
  if (reply->kind == HandlerReply::Kind::kMishap) {
    see_off(0s);
    return std::move(*reply);
  }
  const MutexLock lock(mutex_);
  stage_ = Stage::kIdle;
  if (retired_ || jobs_ == program_.max_jobs) dismiss(program_.invocation.kill_grace);
  return std::move(*reply);
}

// Returns how it ended.
std::string HandlerProcess::see_off(Duration patience) {
  MutexLock lock(mutex_);
  dismiss(patience);
  ended_.wait(lock, [this]() POOLD_REQUIRES(mutex_) { return ending_.has_value(); });
  return describe(*ending_);
}

void HandlerProcess::retire() {
  const MutexLock lock(mutex_);
  retired_ = true;
  if (stage_ == Stage::kStarting) dismiss(0s);
  if (stage_ == Stage::kIdle) dismiss(program_.invocation.kill_grace);
}

bool HandlerProcess::takes_jobs() const {
  const MutexLock lock(mutex_);
  return stage_ == Stage::kIdle && !ending_;
}

// It gets end of file at once, and SIGTERM if it is still there after `patience`.
void HandlerProcess::dismiss(Duration patience) {
  stage_ = Stage::kLeaving;
  ::shutdown(channel_.get(), SHUT_WR);
  signal_at_ = deadline_after(patience);
  eventfd_write(doorbell_.get(), 1);
}

}  // namespace poold
