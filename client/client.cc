#include "client/client.h"

#include <sys/stat.h>

#include <utility>

#include "base/job_spec.h"
#include "base/locations.h"
#include "client/connection.h"

namespace poold {
namespace {

using Jobs = v1::JobService::Stub;
using Admin = v1::AdminService::Stub;

template <class Stub>
Stub& stub_of(const Connection& connection) {
  if constexpr (std::is_same_v<Stub, Jobs>) {
    return connection.jobs();
  } else {
    return connection.admin();
  }
}

template <class Stub, class Request, class Response>
Result<Response> ask(const Connection& connection,
                     grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                     const Request& request) {
  grpc::ClientContext context;
  connection.prepare(context);
  Response response;
  const Result<> asked =
      connection.check((stub_of<Stub>(connection).*method)(&context, request, &response));
  if (!asked) return asked.error();
  return response;
}

template <class Stub, class Request, class Response, class Sink>
Result<> listen(const Connection& connection,
                std::unique_ptr<grpc::ClientReader<Response>> (Stub::*method)(grpc::ClientContext*,
                                                                              const Request&),
                const Request& request, const Sink& sink) {
  grpc::ClientContext context;  // Destroying it cancels an unfinished call.
  connection.prepare(context);
  const auto reader = (stub_of<Stub>(connection).*method)(&context, request);
  for (Response response; reader->Read(&response);) sink(response);
  return connection.check(reader->Finish());
}

// Holds each job back until it is known to have no more stdin coming.
template <class Method, class Request>
Result<> listen_to_drain(const Connection& connection, Method method, const Request& request,
                         const Client::Sink<v1::Job>& sink) {
  std::optional<v1::Job> last;
  Result<> ended = listen(connection, method, request, [&](v1::DrainedJobs& message) {
    for (v1::Job& job : *message.mutable_jobs()) {
      if (last) sink(*last);
      last = std::move(job);
    }
    if (!last) return;
    edit_command(*last->mutable_spec(),
                 [&](auto& command) { command.mutable_stdin()->append(message.more_stdin()); });
  });
  if (ended && last) sink(*last);
  return ended;
}

template <class Call>
auto persevere(const Connection& connection, Duration limit, Call call) {
  Patience patience(limit);
  using Outcome = decltype(call(patience));
  if (const Result<> connected = connection.connect(); !connected)
    return Outcome(connected.error());
  while (true) {
    Outcome outcome = call(patience);
    if (outcome || !patience.try_again_after(outcome.error())) return outcome;
  }
}

template <class Request>
Request about_job(std::uint64_t id) {
  Request request;
  request.set_id(id);
  return request;
}

template <class Request>
Request submitting(v1::JobSpec spec, bool wait_for_room) {
  Request request;
  *request.mutable_job() = std::move(spec);
  request.set_wait_for_room(wait_for_room);
  return request;
}

}  // namespace

std::filesystem::path default_socket() {
  std::error_code absent;
  const std::filesystem::path state_dir = personal_state_dir();
  std::filesystem::path linked = read_symlink(state_dir / kSocketLink, absent);
  if (!absent) return linked;
  std::filesystem::path personal = personal_socket();
  const bool has_had_one = exists(state_dir, absent) || exists(personal.parent_path(), absent);
  return has_had_one ? personal : kSystemSocket;
}

Client::Client(std::filesystem::path socket, Duration patience)
    : connection_(std::make_shared<Connection>(std::move(socket))), patience_(patience) {}

const std::filesystem::path& Client::socket() const { return connection_->socket(); }

Result<> Client::connect() const { return connection_->connect(); }

Result<bool> Client::is_personal() const {
  struct stat status{};
  if (stat(socket().c_str(), &status) != 0)
    return connection_->check({grpc::UNAVAILABLE, ""}).error();
  return socket() != kSystemSocket && status.st_uid == geteuid();
}

Result<v1::Job> Client::submit(v1::JobSpec spec, bool wait_for_room) const {
  return ask(*connection_, &Jobs::Submit,
             submitting<v1::SubmitRequest>(std::move(spec), wait_for_room));
}

Result<v1::Job> Client::run(v1::JobSpec spec, bool wait_for_room) const {
  return ask(*connection_, &Jobs::Run, submitting<v1::RunRequest>(std::move(spec), wait_for_room));
}

JobStream Client::open_stream(v1::SubmitStreamRequest options) const {
  return {connection_, std::move(options), patience_};
}

Result<v1::Job> Client::get(std::uint64_t id, bool include_env) const {
  auto request = about_job<v1::GetJobRequest>(id);
  request.set_include_env(include_env);
  return ask(*connection_, &Jobs::GetJob, request);
}

Result<v1::Job> Client::wait(std::uint64_t id) const {
  return persevere(*connection_, patience_, [&](Patience&) {
    return ask(*connection_, &Jobs::WaitJob, about_job<v1::WaitJobRequest>(id));
  });
}

Result<v1::Job> Client::cancel(std::uint64_t id) const {
  return ask(*connection_, &Jobs::CancelJob, about_job<v1::CancelJobRequest>(id));
}

Result<> Client::list(v1::ListJobsRequest request,
                      const std::function<bool(const v1::Job&)>& visit) const {
  do {
    Result<v1::ListJobsResponse> page = ask(*connection_, &Jobs::ListJobs, request);
    if (!page) return page.error();
    for (const v1::Job& job : page->jobs()) {
      if (!visit(job)) return {};
    }
    request.set_before_id(page->next_before_id());
  } while (request.before_id() != 0);
  return {};
}

Result<> Client::read_output(v1::ReadOutputRequest request,
                             const Sink<v1::ReadOutputResponse>& sink) const {
  return persevere(*connection_, patience_, [&](Patience& patience) {
    return listen(*connection_, &Jobs::ReadOutput, v1::ReadOutputRequest(request),
                  [&](const v1::ReadOutputResponse& piece) {
                    sink(piece);
                    if (piece.has_job()) return;
                    patience.renew();
                    request.clear_tail_lines();
                    request.set_stdout_offset(piece.stdout_offset());
                    request.set_stderr_offset(piece.stderr_offset());
                  });
  });
}

Result<v1::Stats> Client::stats(const std::string& pool) const {
  v1::GetStatsRequest request;
  request.set_pool(pool);
  return ask(*connection_, &Admin::GetStats, request);
}

Result<> Client::watch_stats(const std::string& pool, Duration interval,
                             const Sink<v1::Stats>& sink) const {
  v1::WatchStatsRequest request;
  request.set_pool(pool);
  *request.mutable_interval() = to_proto(interval);
  return listen(*connection_, &Admin::WatchStats, request, sink);
}

Result<v1::UpdatePoolResponse> Client::update_pool(const v1::UpdatePoolRequest& request) const {
  return ask(*connection_, &Admin::UpdatePool, request);
}

Result<> Client::shutdown(bool wait) const {
  v1::ShutdownRequest request;
  request.set_wait(wait);
  const Result<v1::ShutdownResponse> response = ask(*connection_, &Admin::Shutdown, request);
  return response ? Result<>() : response.error();
}

Result<> Client::shutdown_now(const Sink<v1::Job>& drained) const {
  return listen_to_drain(*connection_, &Admin::ShutdownNow, v1::ShutdownNowRequest(), drained);
}

Result<> Client::read_drained(const Sink<v1::Job>& drained) const {
  return listen_to_drain(*connection_, &Admin::ReadDrained, v1::ReadDrainedRequest(), drained);
}

}  // namespace poold
