#include <algorithm>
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
    while (!unread_.empty() && unread_.front()->output_was_read) unread_.pop_front();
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

  static SharedEnvironment check(const Request& request) {
    if (const std::size_t count = request.ids().size() + request.jobs().size();
        count > limits::kJobsPerRequest) {
      throw Failure(limit_exceeded("jobs in a request", limits::kJobsPerRequest, count));
    }
    if (request.cancel_on_disconnect() && !request.report_outcomes()) {
      throw Failure(invalid_argument("cancel_on_disconnect needs report_outcomes"));
    }
    SharedEnvironment shared = SharedEnvironment::of(request.env()).value();
    const std::size_t copied_bytes =
        shared.checked_bytes * std::ranges::count_if(request.jobs(), [](const v1::JobSpec& spec) {
          return spec.command().env_size() + spec.raw_command().env_size() > 0;
        });
    if (copied_bytes > limits::kRequestBytes) {
      throw Failure(limit_exceeded("bytes of env for jobs that add their own",
                                   limits::kRequestBytes, copied_bytes));
    }
    return shared;
  }

  void admit(Request& request) {
    Result<SharedEnvironment> shared = attempt([&] { return check(request); });
    if (!shared) {
      call_->fail(shared.error());
      return;
    }
    for (const std::uint64_t id : request.ids()) engine_.follow(id, expect(request, 0));

    std::vector<Submission> batch;
    for (v1::JobSpec& spec : *request.mutable_jobs()) {
      Result<JobPtr> made = make_job(std::move(spec), call_->caller(), shared.value());
      if (!made) {
        Notice refusal{.tag = expect(request, 0).tag, .job = made.error()};
        hear(refusal);
        continue;
      }
      const JobPtr& job = made.value();
      const bool is_first_to_share =
          batch.empty() || batch.back().job->environment != job->environment;
      batch.push_back(
          {.job = job,
           .subscription = expect(request, is_first_to_share ? JobBytes::of(*job) : job->bytes()),
           .wait_for_room = request.wait_for_room(),
           .has_flow_control = true});
      if (request.has_first_sent_ago())
        batch.back().first_sent_ago = from_proto(request.first_sent_ago());
    }
    engine_.admit(std::move(batch));
  }

  // Numbers the stream's next job.
  Subscription expect(const Request& request, std::size_t bytes) {
    pending_[next_index_] = {.bytes = sizeof(Job) + bytes,
                             .wants_outcome = request.report_outcomes()};
    undecided_bytes_ += sizeof(Job) + bytes;
    return {.subscriber = subscriber_,
            .tag = next_index_++,
            .awaits_outcome = request.report_outcomes(),
            .cancels_on_leaving = request.cancel_on_disconnect(),
            .holds_job = request.will_read_output()};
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
    if (notice.hold) hold(std::move(notice.hold), outcome);
  }

  // The latest is held in any case, for a client that reads output as it comes.
  void hold(std::shared_ptr<Hold> job, const v1::Outcome& outcome) {
    if (outcome.stdout_data().size() + outcome.stderr_data().size() <
        outcome.job().stdout_bytes() + outcome.job().stderr_bytes()) {
      unread_.push_back(job);
    }
    latest_ = std::move(job);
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
  std::deque<std::shared_ptr<Hold>> unread_;
  std::shared_ptr<Hold> latest_;
};

}  // namespace

void submit_stream(const Duplex<Request, Response>& call, Engine& engine) {
  call->keep(std::make_shared<SubmitStream>(call, engine)).start();
}

}  // namespace poold::rpc
