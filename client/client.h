#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "base/units.h"
#include "client/job_stream.h"
#include "client/patience.h"
#include "poold/v1/admin_service.pb.h"
#include "poold/v1/job_service.pb.h"

namespace poold {

/// The socket of this user's personal daemon if they have ever had one, else the system service's.
[[nodiscard]] std::filesystem::path default_socket();

/// A blocking client for one daemon. Any number of threads may share it.
///
/// It connects at the first call, and again when the connection has been lost. The .proto files say
/// what each call does. If a callback throws, its call is cancelled.
///
/// If the daemon goes during wait(), read_output() or a stream, they keep trying for `patience`,
/// and go on where they left off. From the first of these on, the client refuses a daemon with
/// another store.
class Client {
 public:
  template <class T>
  using Sink = std::function<void(const T&)>;

  explicit Client(std::filesystem::path socket = default_socket(),
                  Duration patience = Patience::kDefault);

  [[nodiscard]] const std::filesystem::path& socket() const;
  /// Whether the daemon is this user's own. While it has no socket, that cannot be told.
  Result<bool> is_personal() const;

  /// Makes this the first of those calls: the daemon is waited for if it goes at any later time.
  Result<> connect() const;

  // Jobs.

  Result<v1::Job> submit(v1::JobSpec spec, bool wait_for_room = false) const;
  Result<v1::Job> run(v1::JobSpec spec, bool wait_for_room = false) const;
  [[nodiscard]] JobStream open_stream(v1::SubmitStreamRequest options) const;
  Result<v1::Job> get(std::uint64_t id, bool include_env = false) const;
  Result<v1::Job> wait(std::uint64_t id) const;
  Result<v1::Job> cancel(std::uint64_t id) const;
  /// Goes through the pages until `visit` returns false.
  Result<> list(v1::ListJobsRequest request,
                const std::function<bool(const v1::Job&)>& visit) const;
  Result<> read_output(v1::ReadOutputRequest request,
                       const Sink<v1::ReadOutputResponse>& sink) const;

  // The daemon.

  Result<v1::Stats> stats(const std::string& pool = {}) const;
  /// Returns when the daemon stops.
  Result<> watch_stats(const std::string& pool, Duration interval,
                       const Sink<v1::Stats>& sink) const;
  Result<v1::UpdatePoolResponse> update_pool(const v1::UpdatePoolRequest& request) const;
  Result<> shutdown(bool wait = false) const;
  /// These give each drained job whole, however large its stdin.
  Result<> shutdown_now(const Sink<v1::Job>& drained) const;
  Result<> read_drained(const Sink<v1::Job>& drained) const;

 private:
  std::shared_ptr<const Connection> connection_;
  Duration patience_;
};

}  // namespace poold
