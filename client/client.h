#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/result.h"
#include "base/scope.h"
#include "base/units.h"
#include "client/endpoint.h"
#include "client/job_stream.h"
#include "client/patience.h"
#include "poold/v1/admin_service.pb.h"
#include "poold/v1/job_service.pb.h"

namespace poold {

/// A call of a handler.
[[nodiscard]] v1::JobSpec handler_call(std::string name, std::string payload);

/// A blocking client for one daemon, or for several with one store. Any number of threads may share
/// it.
///
/// It connects at the first call, and again when the connection has been lost. The .proto files say
/// what each call does. If a callback throws, its call is cancelled.
///
/// If the daemon goes during wait(), read_output() or a stream, they keep trying for `patience`,
/// and go on where they left off. From the first of these on, the client refuses a daemon with
/// another store. With fallbacks, any call that finds a daemon gone goes on with the next.
class Client {
 public:
  template <class T>
  using Sink = std::function<void(const T&)>;

  explicit Client(Endpoint endpoint = {}, Duration patience = Patience::kDefault);

  [[nodiscard]] const Endpoint& endpoint() const;
  [[nodiscard]] Patience patience() const { return {patience_, endpoint()}; }
  /// Whether the daemon is this user's own. While it has no socket, that cannot be told.
  Result<bool> is_personal() const;

  /// Makes this the first of those calls: the daemon is waited for if it goes at any later time.
  Result<> connect() const;

  // Jobs.

  // Submitter has these two as futures, and is many times faster for many jobs.
  Result<v1::Job> submit(v1::JobSpec spec, WhenFull when_full = WhenFull::kBackOff) const;
  /// The job has a handler's whole result, however large.
  Result<v1::Job> run(v1::JobSpec spec, WhenFull when_full = WhenFull::kBackOff) const;
  /// `when_full` sets the options' wait_for_room.
  [[nodiscard]] JobStream open_stream(v1::SubmitStreamRequest options,
                                      WhenFull when_full = WhenFull::kBackOff) const;
  /// Fetches a handler's result if it was too large for the reply.
  Result<v1::Job> with_whole_result(v1::Job job) const;
  Result<v1::Job> get(std::uint64_t id, bool include_env = false) const;
  Result<v1::Job> wait(std::uint64_t id) const;
  Result<v1::Job> cancel(std::uint64_t id) const;
  /// These take any number of ids, and show each one's verdict to `sink`.
  Result<> cancel_all(std::span<const std::uint64_t> ids, const Sink<v1::Verdict>& sink) const;
  Result<> remove_all(std::span<const std::uint64_t> ids, const Sink<v1::Verdict>& sink) const;
  /// Goes through the pages until `visit` returns false.
  Result<> list(v1::ListJobsRequest request,
                const std::function<bool(const v1::Job&)>& visit) const;
  Result<> read_output(v1::ReadOutputRequest request,
                       const Sink<v1::ReadOutputResponse>& sink) const;

  // The daemon.

  Result<v1::Stats> stats(const Scope& scope = {}) const;
  /// Returns when the daemon stops.
  Result<> watch_stats(const Scope& scope, Duration interval, const Sink<v1::Stats>& sink) const;
  Result<v1::UpdatePoolResponse> update_pool(const v1::UpdatePoolRequest& request) const;
  Result<v1::Stats> pause(const Scope& scope = {}, bool wait = false) const;
  Result<v1::Stats> resume(const Scope& scope = {}) const;
  /// Not with fallbacks, which would leave it to chance which daemon stops.
  Result<> can_shut_down() const;
  Result<> shutdown(const v1::ShutdownRequest& request = {}) const;
  /// These give each drained job whole, however large its stdin.
  Result<> shutdown_now(const v1::ShutdownNowRequest& request, const Sink<v1::Job>& drained) const;
  Result<> read_drained(const Sink<v1::Job>& drained) const;

  Result<v1::CreateTokenResponse> create_token(const std::string& name, v1::Role role) const;
  Result<v1::TokenList> list_tokens() const;
  Result<v1::TokenList> revoke_token(const std::string& name, const std::string& id = {}) const;

 private:
  std::shared_ptr<const Connection> connection_;
  Duration patience_;
};

}  // namespace poold
