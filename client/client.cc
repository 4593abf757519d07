#include "client/client.h"

#include <sys/stat.h>

#include <thread>
#include <utility>

#include "base/job_spec.h"
#include "base/locations.h"
#include "client/connection.h"
#include "client/diagnosis.h"
#include "client/submitter.h"

namespace poold {
namespace {

using Jobs = v1::JobService::Stub;
using Admin = v1::AdminService::Stub;

template <class Stub>
Stub& stub_of(const Line& line) {
  if constexpr (std::is_same_v<Stub, Jobs>) {
    return line.jobs();
  } else {
    return line.admin();
  }
}

template <class Stub, class Request, class Response>
Result<Response> ask(const Connection& connection,
                     grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                     const Request& request) {
  return connection.on_any_line([&]() -> Result<Response> {
    grpc::ClientContext context;
    const Line& line = connection.prepare(context);
    Response response;
    const grpc::Status status = (stub_of<Stub>(line).*method)(&context, request, &response);
    if (const Result<> asked = connection.conclude(line, line.check(status)); !asked)
      return asked.error();
    return response;
  });
}

template <class Stub, class Request, class Response, class Sink>
Result<> listen(const Connection& connection,
                std::unique_ptr<grpc::ClientReader<Response>> (Stub::*method)(grpc::ClientContext*,
                                                                              const Request&),
                const Request& request, const Sink& sink) {
  grpc::ClientContext context;  // Destroying it cancels an unfinished call.
  const Line& line = connection.prepare(context);
  const auto reader = (stub_of<Stub>(line).*method)(&context, request);
  for (Response response; reader->Read(&response);) sink(response);
  return connection.conclude(line, line.check(reader->Finish()));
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
    if (last) input_of(*last->mutable_spec()) += message.more_stdin();
  });
  if (ended && last) sink(*last);
  return ended;
}

template <class Call>
auto persevere(const Connection& connection, Duration limit, Call call) {
  Patience patience(limit, connection.endpoint());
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
Request about(const Scope& scope) {
  Request request;
  request.set_pool(scope.pool);
  request.set_node(scope.node);
  return request;
}

template <class Request>
Result<v1::Job> offer(const Connection& connection,
                      grpc::Status (Jobs::*method)(grpc::ClientContext*, const Request&, v1::Job*),
                      v1::JobSpec spec, WhenFull when_full, Duration patience) {
  Request request;
  *request.mutable_job() = std::move(spec);
  request.set_wait_for_room(when_full == WhenFull::kWait);
  for (const Deadline give_up_at = deadline_after(patience);;) {
    Result<v1::Job> job = ask(connection, method, request);
    const std::optional<Duration> delay =
        job ? std::nullopt : back_off(job.error(), when_full, give_up_at);
    if (!delay) return job;
    std::this_thread::sleep_for(*delay);
  }
}

template <class Method>
Result<> ask_about_each(const Connection& connection, Method method,
                        std::span<const std::uint64_t> ids, const Client::Sink<v1::Verdict>& sink) {
  constexpr std::size_t kAtOnce = 2000;  // Other clients wait for each call's commit.
  for (std::size_t start = 0; start < ids.size(); start += kAtOnce) {
    const std::span some = ids.subspan(start, std::min(kAtOnce, ids.size() - start));
    v1::JobIds request;
    request.mutable_ids()->Assign(some.begin(), some.end());
    Result<v1::Verdicts> reply = ask(connection, method, request);
    if (!reply) return reply.error();
    for (v1::Verdict& verdict : *reply->mutable_verdicts()) {
      verdict.set_index(start + verdict.index());
      sink(verdict);
    }
  }
  return {};
}

}  // namespace

v1::JobSpec handler_call(std::string name, std::string payload) {
  v1::JobSpec spec;
  spec.mutable_handler()->set_name(std::move(name));
  spec.mutable_handler()->set_payload(std::move(payload));
  return spec;
}

Client::Client(Endpoint endpoint, Duration patience)
    : connection_(std::make_shared<Connection>(std::move(endpoint))), patience_(patience) {}

const Endpoint& Client::endpoint() const { return connection_->endpoint(); }

Result<> Client::connect() const { return connection_->connect(); }

Result<bool> Client::is_personal() const {
  if (!endpoint().is_local()) return false;
  std::vector<Address> addresses{endpoint().address};
  addresses.insert(addresses.end(), endpoint().fallbacks.begin(), endpoint().fallbacks.end());
  for (const Address& address : addresses) {
    if (struct stat status{}; stat(address.socket.c_str(), &status) == 0)
      return address.socket != kSystemSocket && status.st_uid == geteuid();
  }
  return diagnose(endpoint());
}

// A stream knows how to send a job to another daemon without making a second one.
Result<v1::Job> Client::submit(v1::JobSpec spec, WhenFull when_full) const {
  if (endpoint().fallbacks.empty())
    return offer(*connection_, &Jobs::Submit, std::move(spec), when_full, patience_);
  Result<v1::Job> brief = Submitter(*this, when_full).submit(std::move(spec)).get();
  const Result<v1::Job> whole = brief ? get(brief->id()) : brief;
  return whole ? whole : brief;
}

Result<v1::Job> Client::run(v1::JobSpec spec, WhenFull when_full) const {
  if (!endpoint().fallbacks.empty()) return Submitter(*this, when_full).run(std::move(spec)).get();
  Result<v1::Job> job = offer(*connection_, &Jobs::Run, std::move(spec), when_full, patience_);
  return job ? with_whole_result(std::move(job).value()) : job;
}

JobStream Client::open_stream(v1::SubmitStreamRequest options, WhenFull when_full) const {
  options.set_wait_for_room(when_full == WhenFull::kWait);
  return {connection_, std::move(options), when_full, patience_};
}

Result<v1::Job> Client::with_whole_result(v1::Job job) const {
  if (!job.spec().has_handler() || job.result().size() == job.stdout_bytes()) return job;
  const Result<> read = read_output(
      about_job<v1::ReadOutputRequest>(job.id()),
      [&job](const v1::ReadOutputResponse& piece) { *job.mutable_result() += piece.data(); });
  if (!read) return read.error();
  return job;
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

Result<> Client::cancel_all(std::span<const std::uint64_t> ids,
                            const Sink<v1::Verdict>& sink) const {
  return ask_about_each(*connection_, &Jobs::CancelJobs, ids, sink);
}

Result<> Client::remove_all(std::span<const std::uint64_t> ids,
                            const Sink<v1::Verdict>& sink) const {
  return ask_about_each(*connection_, &Jobs::DeleteJobs, ids, sink);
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
                    request.set_attempt(piece.attempt());
                    request.set_stdout_offset(piece.stdout_offset());
                    request.set_stderr_offset(piece.stderr_offset());
                  });
  });
}

Result<v1::Stats> Client::stats(const Scope& scope) const {
  return ask(*connection_, &Admin::GetStats, about<v1::GetStatsRequest>(scope));
}

Result<> Client::watch_stats(const Scope& scope, Duration interval,
                             const Sink<v1::Stats>& sink) const {
  auto request = about<v1::WatchStatsRequest>(scope);
  *request.mutable_interval() = to_proto(interval);
  return connection_->on_any_line(
      [&] { return listen(*connection_, &Admin::WatchStats, request, sink); });
}

Result<v1::UpdatePoolResponse> Client::update_pool(const v1::UpdatePoolRequest& request) const {
  return ask(*connection_, &Admin::UpdatePool, request);
}

Result<v1::Stats> Client::pause(const Scope& scope, bool wait) const {
  auto request = about<v1::PausePoolRequest>(scope);
  request.set_wait(wait);
  return ask(*connection_, &Admin::PausePool, request);
}

Result<v1::Stats> Client::resume(const Scope& scope) const {
  return ask(*connection_, &Admin::ResumePool, about<v1::ResumePoolRequest>(scope));
}

Result<> Client::can_shut_down() const {
  if (endpoint().fallbacks.empty()) return {};
  return invalid_argument("a shutdown stops one daemon, so give one address");
}

Result<> Client::shutdown(const v1::ShutdownRequest& request) const {
  if (Result<> possible = can_shut_down(); !possible) return possible;
  const Result<v1::ShutdownResponse> response = ask(*connection_, &Admin::Shutdown, request);
  return response ? Result<>() : response.error();
}

Result<> Client::shutdown_now(const v1::ShutdownNowRequest& request,
                              const Sink<v1::Job>& drained) const {
  if (Result<> possible = can_shut_down(); !possible) return possible;
  return listen_to_drain(*connection_, &Admin::ShutdownNow, request, drained);
}

Result<> Client::read_drained(const Sink<v1::Job>& drained) const {
  if (Result<> connected = connect(); !connected) return connected;
  return listen_to_drain(*connection_, &Admin::ReadDrained, v1::ReadDrainedRequest(), drained);
}

Result<v1::CreateTokenResponse> Client::create_token(const std::string& name, v1::Role role) const {
  v1::CreateTokenRequest request;
  request.set_name(name);
  request.set_role(role);
  return ask(*connection_, &Admin::CreateToken, request);
}

Result<v1::TokenList> Client::list_tokens() const {
  return ask(*connection_, &Admin::ListTokens, v1::ListTokensRequest());
}

Result<v1::TokenList> Client::revoke_token(const std::string& name, const std::string& id) const {
  v1::RevokeTokenRequest request;
  request.set_name(name);
  request.set_id(id);
  return ask(*connection_, &Admin::RevokeToken, request);
}

}  // namespace poold
