#include "client/submitter.h"

#include <thread>
#include <unordered_map>
#include <utility>

#include "base/spec_rules.h"

namespace poold {

using Promise = std::promise<Result<v1::Job>>;

// A stream, and the thread that keeps its promises.
class Submitter::Lane {
 public:
  Lane(const Client& client, WhenFull when_full, bool awaits_outcomes)
      : client_(client),
        awaits_outcomes_(awaits_outcomes),
        stream_(client.open_stream(options(), when_full)),
        receiver_([this] { receive(); }) {}
  ~Lane() { stream_.close(); }
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  // For one thread at a time.
  void add(v1::JobSpec spec, Promise promise) {
    {
      const MutexLock lock(mutex_);
      if (broken_) return promise.set_value(*broken_);
      promises_.emplace(added_++, std::move(promise));
    }
    stream_.add(std::move(spec));
  }

  bool is_broken() {
    const MutexLock lock(mutex_);
    return broken_.has_value();
  }

 private:
  [[nodiscard]] v1::SubmitStreamRequest options() const {
    v1::SubmitStreamRequest request;
    request.set_report_outcomes(awaits_outcomes_);
    return request;
  }

  void receive() {
    const Result<> heard = attempt([this] {
      while (std::optional<v1::SubmitStreamResponse> response = stream_.receive().value())
        hear(*response);
    });
    if (heard) return;
    stream_.abort();
    const MutexLock lock(mutex_);
    broken_ = heard.error();
    for (auto& [index, promise] : promises_) promise.set_value(heard.error());
  }

  void hear(v1::SubmitStreamResponse& response) {
    for (const v1::Verdict& verdict : response.verdicts()) {
      if (verdict.has_error()) {
        take(verdict.index()).set_value(verdict.error());
      } else if (!awaits_outcomes_) {
        v1::Job job;
        job.set_id(verdict.id());
        job.set_state(verdict.state());
        take(verdict.index()).set_value(std::move(job));
      }
    }
    for (v1::Outcome& outcome : *response.mutable_outcomes()) {
      take(outcome.index())
          .set_value(outcome.has_error()
                         ? outcome.error()
                         : client_.with_whole_result(std::move(*outcome.mutable_job())));
    }
  }

  Promise take(std::uint64_t index) {
    const MutexLock lock(mutex_);
    return std::move(promises_.extract(index).mapped());
  }

  const Client& client_;
  const bool awaits_outcomes_;
  JobStream stream_;
  Mutex mutex_;
  std::uint64_t added_ POOLD_GUARDED_BY(mutex_) = 0;
  std::unordered_map<std::uint64_t, Promise> promises_ POOLD_GUARDED_BY(mutex_);
  std::optional<Error> broken_ POOLD_GUARDED_BY(mutex_);
  std::jthread receiver_;
};

Submitter::Submitter(Client client, WhenFull when_full)
    : client_(std::move(client)), when_full_(when_full) {}

Submitter::~Submitter() = default;

std::future<Result<v1::Job>> Submitter::submit(v1::JobSpec spec) {
  return add(std::move(spec), false);
}

std::future<Result<v1::Job>> Submitter::run(v1::JobSpec spec) { return add(std::move(spec), true); }

std::future<Result<v1::Job>> Submitter::add(v1::JobSpec spec, bool awaits_outcome) {
  Promise promise;
  std::future<Result<v1::Job>> future = promise.get_future();
  // One job that is too large for a request would break the stream for all the others.
  if (const Result<> checked = check_spec(spec); !checked) {
    promise.set_value(checked.error());
    return future;
  }
  const MutexLock lock(mutex_);
  std::unique_ptr<Lane>& lane = lanes_[awaits_outcome ? 1 : 0];
  if (!lane || lane->is_broken())
    lane = std::make_unique<Lane>(client_, when_full_, awaits_outcome);
  lane->add(std::move(spec), std::move(promise));
  return future;
}

}  // namespace poold
