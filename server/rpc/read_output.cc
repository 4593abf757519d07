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
    const auto subscriber = subscriber_for(
        *call_, engine_, call_->on_loop<Notice>([this](Notice notice) { hear(notice); }));
    subscriber->wants_output = true;
    engine_.follow(call_->request().id(),
                   {.subscriber = subscriber,
                    .awaits_outcome = call_->request().follow(),
                    .cancels_on_leaving = call_->request().cancel_on_disconnect(),
                    .holds_job = true});
  }

 private:
  void hear(Notice& notice) {
    if (!notice.job) {
      call_->fail(notice.job.error());
      return;
    }
    hold_ = std::move(notice.hold);
    // A call's output comes with its outcome.
    if (notice.output != output_) {
      output_ = std::move(notice.output);
      cursor_ = std::make_shared<OutputCursor>(output_, call_->request());
    }
    if (is_final(notice.job->state())) *last_.mutable_job() = std::move(notice.job).value();
    read();
  }

  void read() {
    if (std::exchange(busy_, true)) return;
    engine_.read<std::optional<Response>>(
        [cursor = cursor_](Store&) { return cursor->next(); },
        call_->on_reply<std::optional<Response>>(
            [this, had_finished = last_.has_job()](const std::optional<Response>& piece) {
              send(piece, had_finished);
            }));
  }

  // To find no more is the end only if the job had finished before the read began.
  void send(const std::optional<Response>& piece, bool had_finished) {
    if (piece) {
      call_->write(*piece, [this] {
        busy_ = false;
        read();
      });
    } else if (had_finished) {
      hold_->output_was_read = true;
      call_->write(last_, [] {});
      call_->finish();
    } else if (!call_->request().follow()) {
      call_->finish();
    } else {
      busy_ = false;
      if (last_.has_job()) {
        read();
      } else {
        cursor_->when_more(wake_);
      }
    }
  }

  const Streaming<v1::ReadOutputRequest, Response> call_;
  Engine& engine_;
  std::shared_ptr<Output> output_;
  std::shared_ptr<OutputCursor> cursor_;
  const std::shared_ptr<std::function<void()>> wake_ = std::make_shared<std::function<void()>>();
  std::shared_ptr<Hold> hold_;
  Response last_;
  bool busy_ = false;
};

}  // namespace

void read_output(const Streaming<v1::ReadOutputRequest, Response>& call, Engine& engine) {
  call->keep(std::make_shared<ReadOutput>(call, engine)).start();
}

}  // namespace poold::rpc
