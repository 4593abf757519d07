#include <utility>

#include "base/job_spec.h"
#include "server/rpc/handlers.h"
#include "server/run/output_cursor.h"

namespace poold::rpc {
namespace {

using Response = v1::ReadOutputResponse;

// Reads a piece, sends it, and reads the next when the client has taken that.
class ReadOutput {
 public:
  ReadOutput(Streaming<v1::ReadOutputRequest, Response> call, Engine& engine)
      : call_(std::move(call)), engine_(engine) {}

  void start() {
    *wake_ = [wake = call_->on_loop<std::monostate>([this](std::monostate) { read(); })] {
      wake({});
    };
    subscriber_ = subscriber_for(*call_, engine_,
                                 call_->on_loop<Notice>([this](Notice notice) { hear(notice); }));
    subscriber_->wants_output = true;
    subscribe();
  }

 private:
  void subscribe() {
    engine_.follow(place_.id(), {.subscriber = subscriber_,
                                 .awaits_outcome = place_.follow(),
                                 .cancels_on_leaving = place_.cancel_on_disconnect(),
                                 .holds_job = true,
                                 .attempt = place_.attempt()});
  }

  void hear(Notice& notice) {
    if (!notice.job) {
      call_->fail(notice.job.error());
      return;
    }
    hold_ = std::move(notice.hold);
    place_.set_attempt(notice.attempt);
    output_ = std::move(notice.output);
    if (!notice.outcome_follows) job_ = std::move(notice.job).value();
    read();
  }

  void read() {
    if (!output_ || std::exchange(busy_, true)) return;
    if (!cursor_ || !cursor_->reads(output_))
      cursor_ = std::make_shared<OutputCursor>(output_, place_);
    engine_.read<std::optional<Response>>(
        [cursor = cursor_, hold = hold_](Store&) {
          Result<std::optional<Response>> piece = attempt([&] { return cursor->next(); });
          if (!piece) hold->output_was_read = true;
          return std::move(piece).value();
        },
        call_->on_reply<std::optional<Response>>(
            [this, was_whole = job_.has_value()](std::optional<Response> piece) {
              if (piece) {
                send(*piece);
              } else {
                catch_up(was_whole);
              }
            }));
  }

  void send(Response& piece) {
    piece.set_attempt(place_.attempt());
    place_.clear_tail_lines();
    place_.set_stdout_offset(piece.stdout_offset());
    place_.set_stderr_offset(piece.stderr_offset());
    call_->write(piece, [this] {
      busy_ = false;
      read();
    });
  }

  // To find no more is the end only if the attempt had ended before the read began.
  void catch_up(bool was_whole) {
    busy_ = false;
    if (!was_whole) return job_ ? read() : cursor_->when_more(wake_);
    if (place_.follow() && (!is_final(job_->state()) || place_.attempt() < job_->attempts())) {
      place_.set_attempt(place_.attempt() + 1);
      place_.clear_stdout_offset();
      place_.clear_stderr_offset();
      job_.reset();
      output_ = nullptr;
      return subscribe();
    }
    if (is_final(job_->state())) {
      hold_->output_was_read = true;
      Response last;
      *last.mutable_job() = std::move(*job_);
      call_->write(last, [] {});
    }
    call_->finish();
  }

  const Streaming<v1::ReadOutputRequest, Response> call_;
  Engine& engine_;
  v1::ReadOutputRequest place_ = call_->request();  // Kept up with what has been sent.
  std::shared_ptr<Subscriber> subscriber_;
  std::shared_ptr<Output> output_;
  std::shared_ptr<OutputCursor> cursor_;
  const std::shared_ptr<std::function<void()>> wake_ = std::make_shared<std::function<void()>>();
  std::shared_ptr<Hold> hold_;
  std::optional<v1::Job> job_;  // Once nothing more of this attempt is to be waited for.
  bool busy_ = false;
};

}  // namespace

void read_output(const Streaming<v1::ReadOutputRequest, Response>& call, Engine& engine) {
  call->keep(std::make_shared<ReadOutput>(call, engine)).start();
}

}  // namespace poold::rpc
