#include "server/run/capture.h"

#include <fcntl.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/files.h"
#include "base/poll.h"

namespace poold {
namespace {

// Most short jobs are over by then, and never need a file.
constexpr std::chrono::seconds kInMemoryFor{1};
// Only for a stream that has proved long, since an account has a quota for all its pipes.
constexpr std::size_t kWidePipeBytes = 256 * kKiB;

}  // namespace

Capture::Capture(const Invocation& invocation, Output& output, const StopRequest& request_stop)
    : invocation_(invocation),
      output_(output),
      request_stop_(request_stop),
      room_(invocation.max_output) {
  for (const Stream stream : kStreams) {
    std::tie(read_ends_[stream], write_ends_[stream]) = make_pipe();
  }
}

std::string Capture::run_until_readable(int shim) {
  if (invocation_.timeout) timeout_at_ = deadline_after(*invocation_.timeout);
  // The shim comes first: once poll has found it readable, the pipes hold all that the job wrote.
  std::array events{readable(shim), readable(read_ends_[kStdout].get()),
                    readable(read_ends_[kStderr].get())};
  while (true) {
    poll_until(events, std::min(timeout_at_, to_disk_at_));
    const bool ended = events[0].revents != 0;
    bool copied = false;
    for (const Stream stream : kStreams) {
      pollfd& pipe = events[1 + stream];
      if ((pipe.revents & POLLIN) != 0) {
        copied |= copy(stream);
      } else if (pipe.revents != 0) {
        pipe.fd = -1;
      }
    }
    if (ended && !copied) break;
    if (!ended) check_time();
  }
  try {
    output_.seal();
  } catch (const Failure& failure) {
    if (error_.empty()) error_ = failure.what();
  }
  return error_;
}

// False if nothing was kept. After an error the pipes are still read, so the job does not block.
bool Capture::copy(Stream stream) {
  std::array<char, kWidePipeBytes> buffer;  // NOLINT(*-member-init): read() fills it.
  const ssize_t count = read(read_ends_[stream].get(), buffer.data(), buffer.size());
  if (count <= 0 || !error_.empty()) return false;
  if (const std::uint64_t size = output_.size(stream); size < kMiB && size + count >= kMiB)
    fcntl(read_ends_[stream].get(), F_SETPIPE_SZ, kWidePipeBytes);
  if (room_ == invocation_.max_output) to_disk_at_ = deadline_after(kInMemoryFor);

  const std::uint64_t kept = std::min<std::uint64_t>(count, room_);
  room_ -= kept;
  store([&] { output_.append(stream, {buffer.data(), kept}); });
  if (std::cmp_less(kept, count)) {
    give_up("its output passed the pool's max_output of " + format_size(invocation_.max_output));
  }
  return true;
}

void Capture::check_time() {
  const Deadline now = Deadline::clock::now();
  if (now >= to_disk_at_) {
    to_disk_at_ = kNever;
    store([this] { output_.keep_on_disk(); });
  }
  if (now >= timeout_at_) {
    timeout_at_ = kNever;
    request_stop_(v1::JOB_STATE_TIMED_OUT, ran_past(*invocation_.timeout));
  }
}

template <class Action>
void Capture::store(Action action) {
  if (const Result<> stored = attempt(action); !stored) give_up(stored.error().message());
}

void Capture::give_up(std::string why) {
  if (!error_.empty()) return;
  error_ = std::move(why);
  request_stop_(v1::JOB_STATE_FAILED, error_);
}

}  // namespace poold
