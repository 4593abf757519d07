#include "client/job_stream.h"

#include <condition_variable>
#include <thread>
#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "client/connection.h"
#include "client/open_jobs.h"
#include "client/patience.h"
#include "poold/mutex.h"

namespace poold {

using Request = v1::SubmitStreamRequest;
using Response = v1::SubmitStreamResponse;

class JobStream::State {
 public:
  State(std::shared_ptr<const Connection> connection, Request options, WhenFull when_full,
        Duration patience)
      : connection_(std::move(connection)),
        options_(std::move(options)),
        patience_(patience, connection_->endpoint()),
        jobs_(options_.report_outcomes(), when_full, patience,
              !connection_->endpoint().fallbacks.empty()) {}

  template <class Job>
  void add(Job job) {
    MutexLock lock(mutex_);
    has_room_.wait(lock, [this]() POOLD_REQUIRES(mutex_) {
      return aborted_ || jobs_.undecided_bytes() < kMostUndecided;
    });
    if (aborted_) return;
    jobs_.add(std::move(job));
    to_send_.notify_one();
  }

  void close() {
    const MutexLock lock(mutex_);
    closed_ = true;
    to_send_.notify_one();
  }

  void abort() {
    const MutexLock lock(mutex_);
    aborted_ = true;
    if (cancellable_ != nullptr) cancellable_->TryCancel();
    has_room_.notify_all();
  }

  Result<std::optional<Response>> receive() {
    if (const Result<> connected = connection_->connect(); !connected) return connected.error();
    while (true) {
      if (!call_) begin_call();
      await_more();
      if (Response response; call_->io->Read(&response)) {
        Response news = hear(std::move(response));
        if (news.verdicts().empty() && news.outcomes().empty()) continue;
        patience_.renew();
        return std::optional(std::move(news));
      }
      const Result<> ended = end_call();
      if (ended) return std::optional<Response>();
      if (is_aborted() || !patience_.try_again_after(ended.error())) return ended.error();
    }
  }

 private:
  static constexpr std::size_t kMostUndecided = 4 * kMiB;

  // A thread of its own sends, since the daemon may not read until we have.
  struct Call {
    grpc::ClientContext context;
    const Line* line = nullptr;
    std::unique_ptr<grpc::ClientReaderWriter<Request, Response>> io;
    std::jthread sender;
  };

  void begin_call() {
    call_ = std::make_unique<Call>();
    call_->line = &connection_->prepare(call_->context);
    call_->io = call_->line->jobs().SubmitStream(&call_->context);
    const MutexLock lock(mutex_);
    jobs_.start_over();
    cancellable_ = &call_->context;
    if (aborted_) cancellable_->TryCancel();
    call_->sender = std::jthread([this, &io = *call_->io](const std::stop_token& stop) {
      for (Request request; next_request(request, stop);) {  // Its memory is used again.
        if (!io.Write(request)) return;
      }
      if (!stop.stop_requested()) io.WritesDone();
    });
  }

  // False when this call has served its purpose.
  bool next_request(Request& request, const std::stop_token& stop) {
    MutexLock lock(mutex_);
    while (true) {
      to_send_.wait(lock, stop,
                    [this]() POOLD_REQUIRES(mutex_) { return jobs_.has_unsent() || is_spent(); });
      if (stop.stop_requested() || !jobs_.has_unsent()) return false;
      const Deadline time = jobs_.next_send();
      if (Deadline::clock::now() >= time) break;
      to_send_.wait_until(lock, stop, time, [] { return false; });
    }
    request = options_;
    jobs_.fill(request);
    return true;
  }

  [[nodiscard]] bool is_spent() const POOLD_REQUIRES(mutex_) {
    return !receiver_is_busy_ && jobs_.call_is_spent() && (closed_ || jobs_.turned_away());
  }

  void await_more() {
    const MutexLock lock(mutex_);
    receiver_is_busy_ = false;
    if (is_spent()) to_send_.notify_one();
  }

  Response hear(Response response) {
    const MutexLock lock(mutex_);
    receiver_is_busy_ = true;
    Response news = jobs_.hear(std::move(response));
    if (jobs_.undecided_bytes() < kMostUndecided) has_room_.notify_all();
    if (jobs_.has_unsent()) to_send_.notify_one();
    return news;
  }

  // Success if there is nothing left to do.
  Result<> end_call() {
    call_->sender = {};
    const Line& line = *call_->line;
    const grpc::Status status = call_->io->Finish();
    // To find out why a call failed can take seconds.
    const Result<> ended = is_aborted() && !status.ok() ? to_error(status) : line.check(status);
    const MutexLock lock(mutex_);
    cancellable_ = nullptr;
    call_.reset();
    if (closed_ && jobs_.empty()) return {};
    return connection_->conclude(line, ended ? jobs_.turned_away().value_or(Error()) : ended);
  }

  bool is_aborted() {
    const MutexLock lock(mutex_);
    return aborted_;
  }

  const std::shared_ptr<const Connection> connection_;
  const Request options_;

  Patience patience_;  // The receiver's.

  Mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable_any to_send_;
  OpenJobs jobs_ POOLD_GUARDED_BY(mutex_);
  grpc::ClientContext* cancellable_ POOLD_GUARDED_BY(mutex_) = nullptr;
  bool closed_ POOLD_GUARDED_BY(mutex_) = false;
  bool aborted_ POOLD_GUARDED_BY(mutex_) = false;
  bool receiver_is_busy_ POOLD_GUARDED_BY(mutex_) = false;

  std::unique_ptr<Call> call_;  // The receiver's too. Its sender uses all of the above.
};

JobStream::JobStream(std::shared_ptr<const Connection> connection, Request options,
                     WhenFull when_full, Duration patience)
    : state_(std::make_unique<State>(std::move(connection), std::move(options), when_full,
                                     patience)) {}

JobStream::JobStream(JobStream&&) noexcept = default;

JobStream::~JobStream() {
  if (state_) abort();
}

void JobStream::add(v1::JobSpec spec) { state_->add(std::move(spec)); }

void JobStream::add(std::uint64_t id) { state_->add(id); }

void JobStream::close() { state_->close(); }

Result<std::optional<Response>> JobStream::receive() { return state_->receive(); }

void JobStream::abort() { state_->abort(); }

}  // namespace poold
