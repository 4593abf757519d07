#include "server/jobs/drain_cursor.h"

#include <algorithm>

#include "base/job_spec.h"
#include "base/limits.h"

namespace poold {
namespace {

void keep_what_is_left(v1::Job& job) {
  v1::JobSpec& spec = *job.mutable_spec();
  *spec.mutable_after() = job.waiting_for();
  spec.clear_due();
  if (from_proto(job.due_time()) > from_proto(job.finish_time()))
    *spec.mutable_not_before() = job.due_time();
  if (job.attempts() > 0)
    spec.set_max_attempts(std::max(spec.max_attempts(), job.attempts() + 1) - job.attempts());
}

}  // namespace

std::optional<v1::DrainedJobs> DrainCursor::next(Store& store) {
  v1::DrainedJobs message;
  if (input_sent_ < input_.size()) {
    message.set_more_stdin(next_piece_of_input());
    return message;
  }
  // A job whose input does not fit fills the message, and so is its last.
  for (std::size_t bytes = 0; jobs_sent_ < ids_.size() && bytes < limits::kMessageBytes;) {
    StoredJob stored = store.load(ids_[jobs_sent_++], Store::Detail::kEverything);
    v1::Job& job = *message.add_jobs() = stored.with_environment();
    keep_what_is_left(job);
    input_ = std::move(stored.input);
    input_sent_ = 0;
    input_of(*job.mutable_spec()) = next_piece_of_input();
    bytes += job.ByteSizeLong();
  }
  if (message.jobs().empty()) return {};
  return message;
}

std::string DrainCursor::next_piece_of_input() {
  std::string piece = input_.substr(input_sent_, limits::kMessageBytes);
  input_sent_ += piece.size();
  return piece;
}

}  // namespace poold
