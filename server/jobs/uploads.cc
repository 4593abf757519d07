#include "server/jobs/uploads.h"

#include <algorithm>
#include <utility>

namespace poold {
namespace {

// The other nodes wait for each commit.
constexpr std::size_t kBytesPerCommit = 2 * kMiB;

}  // namespace

Result<> Uploads::finish(const Run& run, std::shared_ptr<Output> output) {
  if (!ledger_.is_shared() ||
      std::max(output->size(kStdout), output->size(kStderr)) <= Output::kSmallBytes) {
    return {};
  }
  Finishing finishing{.run = run, .output = std::move(output), .done = {}};
  std::future<Result<>> done = finishing.done.get_future();
  writer_.post([this, finishing = std::move(finishing)]() mutable {
    if (!finishing.run.is_fenced_off()) finishing.run.job->is_at_work = false;
    finishing_.push_back(std::move(finishing));
  });
  return done.get();
}

void Uploads::contribute() {
  if (!ledger_.check_store() || !ledger_.other_changes().output_pieces.empty()) return;
  room_ = kBytesPerCommit;
  while (!finishing_.empty() && send_the_rest(finishing_.front())) finishing_.pop_front();
  if (std::exchange(is_behind_, false)) {
    for (const JobPtr& job : ledger_.running()) {
      if (!job->runs_here || job->is_call) continue;
      // The worker hears of any error when it has finished.
      Result<bool> is_all = attempt([&] { return send(job, *job->output, 0); });
      is_behind_ |= is_all && !is_all.value();
    }
  }
  if (is_behind_ || !finishing_.empty()) writer_.post([] {});
}

// False if there is more for the next commit.
bool Uploads::send_the_rest(Finishing& finishing) {
  Result<bool> is_all = attempt([&] {
    return finishing.run.is_fenced_off() ||
           send(finishing.run.job, *finishing.output, Output::kSmallBytes + 1);
  });
  if (is_all && !is_all.value()) return false;
  ledger_.on_commit([output = finishing.output] { Output::remove_files(output->stem()); });
  finishing.done.set_value(is_all ? Result<>() : is_all.error());
  return true;
}

// Likewise. It leaves out a stream that is not yet as long as `shortest`.
bool Uploads::send(const JobPtr& job, const Output& output, std::uint64_t shortest) {
  bool is_all = true;
  for (const Stream stream : kStreams) {
    const std::uint64_t size = output.size(stream);
    if (size < shortest) continue;
    std::array sent = output_sizes(job->status);
    while (sent[stream] < size && room_ > 0) {
      std::string data =
          output.read(stream, sent[stream], std::min(room_, Changes::OutputPiece::kMostBytes));
      room_ -= data.size();
      const std::uint64_t offset = std::exchange(sent[stream], sent[stream] + data.size());
      ledger_.other_changes().output_pieces.push_back(
          {job->id(), job->status.attempts(), stream, offset, std::move(data)});
      set_output_sizes(job->status, sent);
      ledger_.touch(job);
    }
    is_all &= sent[stream] >= size;
  }
  return is_all;
}

}  // namespace poold
