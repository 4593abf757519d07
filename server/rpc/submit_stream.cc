#include <deque>
#include <unordered_map>
#include <utility>

#include "base/limits.h"
#include "server/rpc/handlers.h"
#include "server/rpc/inbox.h"

namespace poold::rpc {
namespace {

using Request = v1::SubmitStreamRequest;
using Response = v1::SubmitStreamResponse;

// Flow control. The stream is not read while it has this much without a verdict...
constexpr std::size_t kMostUndecidedBytes = kMiB;
// ...or this many responses that the client has yet to take. Outcomes then leave their output out.
constexpr std::size_t kMostUnsentResponses = 8;

class SubmitStream {
 public:
  SubmitStream(Duplex<Request, Response> call, Engine& engine)
      : call_(std::move(call)), engine_(engine) {}

  void start() {
    subscriber_ = subscriber_for(*call_, engine_, inbox_.slot());
    advance();
  }

 private:
  struct Pending {
    std::size_t bytes = 0;  // Until its verdict.
    bool wants_outcome = false;
  };

  void advance() {
    if (!outbox_.empty() && call_->can_write()) {
      call_->write(outbox_.front(), [this] { advance(); });
      outbox_.pop_front();
      if (outbox_.empty()) last_response_bytes_ = 0;
    }
    if (read_all_) {
      if (pending_.empty() && outbox_.empty()) call_->finish();
    } else if (call_->can_read() && undecided_bytes_ < kMostUndecidedBytes && !client_lags()) {
      call_->read([this](std::optional<Request> request) {
        read_all_ = !request;
        if (request) admit(*request);
        advance();
      });
    }
  }

  [[nodiscard]] bool client_lags() const { return outbox_.size() >= kMostUnsentResponses; }

  void admit(Request& request) {
    if (std::cmp_greater(request.jobs_size(), limits::kJobsPerRequest)) {
      call_->fail(
          limit_exceeded("jobs in a request", limits::kJobsPerRequest, request.jobs_size()));
      return;
    }
    if (request.cancel_on_disconnect() && !request.report_outcomes()) {
      call_->fail(invalid_argument("cancel_on_disconnect needs report_outcomes"));
      return;
    }
    Result<SharedEnvironment> shared = SharedEnvironment::of(request.env());
    if (!shared) {
      call_->fail(shared.error());
      return;
    }
    std::vector<Submission> batch;
    for (v1::JobSpec& spec : *request.mutable_jobs()) {
      const std::uint64_t index = next_index_++;
      Result<JobPtr> job = make_job(std::move(spec), call_->caller(), shared.value());
      const std::size_t bytes = sizeof(Job) + (job ? job.value()->bytes : 0);
      pending_[index] = {.bytes = bytes, .wants_outcome = request.report_outcomes()};
      undecided_bytes_ += bytes;
      if (!job) {
        Notice refusal{.tag = index, .job = job.error()};
        hear(refusal);
        continue;
      }
      batch.push_back({.job = std::move(job).value(),
                       .subscription = {.subscriber = subscriber_,
                                        .tag = index,
                                        .awaits_outcome = request.report_outcomes(),
                                        .cancels_on_leaving = request.cancel_on_disconnect()},
                       .wait_for_room = request.wait_for_room()});
    }
    engine_.admit(std::move(batch));
  }

  void hear(Notice& notice) {
    const auto pending = pending_.find(notice.tag);
    if (pending == pending_.end()) return;  // Caller-runs sends an outcome that was not asked for.
    if (notice.kind == Notice::Kind::kVerdict) {
      undecided_bytes_ -= pending->second.bytes;
      add_verdict(notice);
      if (notice.job && pending->second.wants_outcome) return;
    } else {
      add_outcome(notice);
    }
    pending_.erase(pending);
  }

  void add_verdict(Notice& notice) {
    v1::Verdict& verdict = *open_response().add_verdicts();
    verdict.set_index(notice.tag);
    if (notice.job) {
      verdict.set_id(notice.job->id());
      verdict.set_state(notice.job->state());
    } else {
      *verdict.mutable_error() = notice.job.error();
    }
    last_response_bytes_ += verdict.ByteSizeLong();
  }

  void add_outcome(Notice& notice) {
    v1::Outcome& outcome = *open_response().add_outcomes();
    outcome.set_index(notice.tag);
    if (notice.job) {
      *outcome.mutable_job() = std::move(notice.job).value();
    } else {
      *outcome.mutable_error() = notice.job.error();
    }
    if (notice.output && !client_lags()) {
      outcome.set_stdout_data(notice.output->small_data(kStdout));
      outcome.set_stderr_data(notice.output->small_data(kStderr));
    }
    last_response_bytes_ += outcome.ByteSizeLong();
  }

  Response& open_response() {
    if (outbox_.empty() || last_response_bytes_ >= limits::kMessageBytes) {
      outbox_.emplace_back();
      last_response_bytes_ = 0;
    }
    return outbox_.back();
  }

  const Duplex<Request, Response> call_;
  Engine& engine_;
  std::shared_ptr<Subscriber> subscriber_;
  Inbox inbox_{*call_, [this](std::vector<Notice> notices) {
                 for (Notice& notice : notices) hear(notice);
                 advance();
                 return pending_.size();
               }};

  std::uint64_t next_index_ = 0;
  bool read_all_ = false;
  std::unordered_map<std::uint64_t, Pending> pending_;
  std::size_t undecided_bytes_ = 0;
  std::deque<Response> outbox_;
  std::size_t last_response_bytes_ = 0;
};

}  // namespace

void submit_stream(const Duplex<Request, Response>& call, Engine& engine) {
  call->keep(std::make_shared<SubmitStream>(call, engine)).start();
}

}  // namespace poold::rpc
