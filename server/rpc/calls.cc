#include "server/rpc/calls.h"

#include <grpc/grpc_security_constants.h>
#include <spdlog/spdlog.h>

#include <boost/algorithm/string/predicate.hpp>
#include <vector>

#include "base/digest.h"

namespace poold::rpc {

Loop& Call::loop() const { return calls_.loop_; }

Phase Call::phase() const { return calls_.phase_; }

// The call counts as open until its status has left.
void* Call::finishing_tag() {
  ++calls_.open_count_;
  return finishing_.then([self = shared_from_this()](bool) { --self->calls_.open_count_; });
}

void Call::note_progress() { ++calls_.progress_; }

void Call::note_drain_progress() { ++calls_.drain_progress_; }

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

Result<> Calls::let_in(Call& call, const Route& route, bool is_stream) {
  if (route.role == v1::ROLE_UNSPECIFIED) return {};
  call.credentials_ = credentials_of(call.context_);
  Result<Caller> caller = access_.identify(call.credentials_);
  if (!caller) return caller.error();
  if (caller->role < route.role) return role_needed(route.name, route.role, caller.value());
  call.caller_ = std::move(caller).value();

  const auto& metadata = call.context_.client_metadata();
  if (const auto store = metadata.find(kStoreHeader);
      store != metadata.end() && store->second != engine_.store_id()) {
    return make_error(
        v1::ERROR_REASON_OTHER_STORE,
        "the daemon at this address now has another store, which does not know these jobs");
  }
  if (route.role == v1::ROLE_ADMIN) spdlog::info("{} calls {}", call.caller_.name, route.name);
  return count(call, is_stream);
}

Credentials Calls::credentials_of(const grpc::ServerContext& context) const {
  Credentials credentials;
  credentials.peer = connections_.peer_of(context.peer());
  const auto& metadata = context.client_metadata();
  if (const auto header = metadata.find("authorization"); header != metadata.end()) {
    constexpr std::string_view kScheme = "Bearer ";
    const std::string_view value(header->second.data(), header->second.size());
    const bool is_bearer = boost::istarts_with(value, kScheme, std::locale::classic());
    credentials.token_digest = sha256(is_bearer ? value.substr(kScheme.size()) : "");
  } else if (credentials.peer == nullptr) {
    const std::shared_ptr<const grpc::AuthContext> tls = context.auth_context();
    for (const grpc::string_ref& subject :
         tls->FindPropertyValues(GRPC_X509_SUBJECT_PROPERTY_NAME)) {
      credentials.certificate_subject.assign(subject.data(), subject.size());
    }
  }
  return credentials;
}

Result<> Calls::count(Call& call, bool is_stream) {
  Counts& counts = counts_[call.caller_.name];
  std::size_t& open = is_stream ? counts.streams : counts.calls;
  if (const std::size_t most = is_stream ? limits::kStreams : limits::kCalls; open >= most) {
    return too_many_open(call.caller_.name, is_stream ? "streams" : "calls", most);
  }
  ++open;
  call.open_like_it_ = &open;
  return {};
}

void Calls::review() {
  for (Call* const call : open_) {
    if (call->outlasts_access_ || call->open_like_it_ == nullptr || !call->is_open()) continue;
    Result<Caller> now = access_.identify(call->credentials_);
    if (now && now->role >= call->caller_.role) continue;
    call->fail(now ? role_needed("going on with this call", call->caller_.role, now.value())
                   : now.error());
    // A client that does not read would keep its call, and its jobs that wait for room.
    if (!call->finishing_.pending()) call->context_.TryCancel();
  }
}

void Calls::end(Call& call) {
  call.done_ = true;
  call.on_phase_ = nullptr;
  if (call.open_like_it_ != nullptr) --*call.open_like_it_;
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
