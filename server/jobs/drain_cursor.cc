#include "server/jobs/drain_cursor.h"

#include "base/job_spec.h"
#include "base/limits.h"

namespace poold {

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
