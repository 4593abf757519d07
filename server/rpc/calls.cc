#include "server/rpc/calls.h"

#include <vector>

namespace poold::rpc {

Loop& Call::loop() const { return calls_.loop_; }

const std::string& Call::caller() const { return calls_.caller_; }

Phase Call::phase() const { return calls_.phase_; }

// The call counts as open until its status has left.
void* Call::finishing_tag() {
  ++calls_.open_count_;
  return finishing_.then([self = shared_from_this()](bool) { --self->calls_.open_count_; });
}

void Call::note_progress() { ++calls_.progress_; }

void Call::on_phase(std::function<void(Phase)> action) {
  on_phase_ = std::move(action);
  on_phase_(calls_.phase_);
}

// Returns the tag for the call's arrival.
void* Calls::prepare(Call& call, std::function<void()> arrived) {
  call.context_.AsyncNotifyWhenDone(
      call.ending_.then([this, self = call.shared_from_this()](bool) { end(*self); }));
  return call.arriving_.then([this, &call, arrived = std::move(arrived)](bool ok) {
    if (!ok) {
      call.ending_.abandon();  // The server has shut down, and this call never began.
      return;
    }
    if (call.is_open()) open_count_ += open_.insert(&call).second ? 1 : 0;
    arrived();
  });
}

bool Calls::lets_in(Call& call) const {
  const auto& metadata = call.context_.client_metadata();
  const auto store = metadata.find(kStoreHeader);
  if (store == metadata.end() || store->second == engine_.store_id()) return true;
  call.fail(make_error(
      v1::ERROR_REASON_OTHER_STORE,
      "the daemon at this address now has another store, which does not know these jobs"));
  return false;
}

void Calls::end(Call& call) {
  call.done_ = true;
  call.on_phase_ = nullptr;
  for (Task& action : std::exchange(call.on_done_, {})) action();
  open_count_ -= open_.erase(&call);
}

void Calls::enter(Phase phase) {
  phase_ = phase;
  for (Call* const call : open_) {
    if (call->is_open() && call->on_phase_) call->on_phase_(phase);
  }
}

}  // namespace poold::rpc
