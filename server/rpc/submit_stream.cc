#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <unordered_map>
#include <utility>

#include "base/limits.h"
#include "server/rpc/handlers.h"
#include "server/rpc/inbox.h"
#include "server/rpc/outbox.h"

namespace poold::rpc {
namespace {

using Request = v1::SubmitStreamRequest;
using Response = v1::SubmitStreamResponse;

// Flow control. The stream is not read while it has this much without a verdict, or its client
// lags.
constexpr std::size_t kMostUndecidedBytes = 4 * kMiB;

// What an id or a retry counts for. The writer may have to read its job from the store, and other
// clients wait for it meanwhile.
constexpr std::size_t kBytesForAStoredJob = 4 * kKiB;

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
    bool will_read_output = false;
  };

  void advance() {
    if (!outbox_.empty() && call_->can_write()) call_->write(outbox_.take(), [this] { advance(); });
    if (asked_again_.empty()) ask_again();
    watch_unread_output();
    if (read_all_) {
      if (pending_.empty() && outbox_.empty()) call_->finish();
    } else if (call_->can_read() && undecided_bytes_ < kMostUndecidedBytes &&
               !outbox_.client_lags() && !has_much_unread_) {
      call_->read([this](Request* request) {
        read_all_ = request == nullptr;
        if (!read_all_) admit(*request);
        advance();
      });
    }
  }

  void ask_again() {
    for (Outbox::Postponed& outcome : outbox_.take_postponed()) {
      asked_again_.emplace(outcome.index, std::move(outcome.hold));
      engine_.follow(outcome.id, {.subscriber = subscriber_,
                                  .tag = outcome.index,
                                  .awaits_outcome = true,
                                  .awaits_verdict = false,
                                  .brief_outcome = outcome.is_brief});
    }
  }

  // It is read by other calls, which tell this one nothing.
  void watch_unread_output() {
    if (!outbox_.has_unread() || unread_timer_.pending()) return;
    unread_timer_.start(std::chrono::milliseconds(20), [this] {
      has_much_unread_ = outbox_.has_much_unread();
      advance();
    });
  }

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
    for (const std::uint64_t id : request.ids())
      engine_.follow(id, expect(request, kBytesForAStoredJob));

    std::vector<Submission> batch;
    batch.reserve(request.jobs_size());
    for (v1::JobSpec& spec : *request.mutable_jobs()) {
      Result<JobPtr> made = make_job(std::move(spec), call_->caller().name, shared.value());
      if (!made) {
        Notice refusal{.tag = expect(request, 0).tag, .job = made.error()};
        hear(refusal);
        continue;
      }
      const JobPtr& job = made.value();
      job->resumes = request.resume();
      const bool is_first_to_share =
          batch.empty() || batch.back().job->environment != job->environment;
      const std::size_t bytes = is_first_to_share ? JobBytes::of(*job) : job->bytes();
      batch.push_back(
          {.job = job,
           .subscription = expect(request, job->is_blank_retry ? kBytesForAStoredJob : bytes),
           .wait_for_room = request.wait_for_room(),
           .last_heard_id = request.last_heard_id()});
      if (request.has_first_sent_ago())
        batch.back().first_sent_ago = from_proto(request.first_sent_ago());
    }
    engine_.admit(std::move(batch));
  }

  // Numbers the stream's next job.
  Subscription expect(const Request& request, std::size_t bytes) {
    pending_[next_index_] = {.bytes = sizeof(Job) + bytes,
                             .wants_outcome = request.report_outcomes(),
                             .will_read_output = request.will_read_output()};
    undecided_bytes_ += sizeof(Job) + bytes;
    return {.subscriber = subscriber_,
            .tag = next_index_++,
            .awaits_outcome = request.report_outcomes(),
            .cancels_on_leaving = request.cancel_on_disconnect(),
            .holds_job = request.will_read_output(),
            .brief_verdict = true,
            .brief_outcome = request.brief_outcomes()};
  }

  void hear(Notice& notice) {
    const auto pending = pending_.find(notice.tag);
    if (pending == pending_.end()) return;  // Caller-runs sends an outcome that was not asked for.
    if (notice.kind == Notice::Kind::kVerdict) {
      undecided_bytes_ -= pending->second.bytes;
      outbox_.add_verdict(notice);
      if (notice.job && pending->second.wants_outcome) return;
    } else {
      if (!asked_again_.empty()) asked_again_.erase(notice.tag);
      if (!outbox_.add_outcome(notice, pending->second.will_read_output)) return;
    }
    pending_.erase(pending);
  }

  const Duplex<Request, Response> call_;
  Engine& engine_;
  std::shared_ptr<Subscriber> subscriber_;
  Inbox inbox_{*call_, [this](std::deque<Notice> notices) {
                 for (Notice& notice : notices) hear(notice);
                 advance();
                 return pending_.size();
               }};

  std::uint64_t next_index_ = 0;
  bool read_all_ = false;
  boost::unordered_flat_map<std::uint64_t, Pending> pending_;
  std::size_t undecided_bytes_ = 0;
  Outbox outbox_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Hold>> asked_again_;
  Timer unread_timer_{*call_};
  bool has_much_unread_ = false;
};

}  // namespace

void submit_stream(const Duplex<Request, Response>& call, Engine& engine) {
  call->keep(std::make_shared<SubmitStream>(call, engine)).start();
}

}  // namespace poold::rpc
