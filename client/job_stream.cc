#include "client/job_stream.h"

#include <utility>

#include "client/connection.h"
#include "poold/mutex.h"

namespace poold {

struct JobStream::Call {
  std::shared_ptr<const Connection> connection;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientReaderWriter<v1::SubmitStreamRequest, v1::SubmitStreamResponse>> io;
  Mutex sending;  // The status must not be asked for during a write.
  std::optional<grpc::Status> status POOLD_GUARDED_BY(sending);
};

JobStream::JobStream(std::shared_ptr<const Connection> connection)
    : call_(std::make_unique<Call>()) {
  call_->connection = std::move(connection);
  call_->io = call_->connection->jobs().SubmitStream(&call_->context);
}

JobStream::JobStream(JobStream&&) noexcept = default;

JobStream::~JobStream() {
  if (call_) abort();
}

bool JobStream::send(const v1::SubmitStreamRequest& request) {
  const MutexLock lock(call_->sending);
  return !call_->status && call_->io->Write(request);
}

void JobStream::close() {
  const MutexLock lock(call_->sending);
  if (!call_->status) call_->io->WritesDone();
}

Result<std::optional<v1::SubmitStreamResponse>> JobStream::receive() {
  std::optional<v1::SubmitStreamResponse> response(std::in_place);
  if (call_->io->Read(&*response)) return response;
  const MutexLock lock(call_->sending);
  if (!call_->status) call_->status = call_->io->Finish();
  if (const Result<> ended = call_->connection->check(*call_->status); !ended) return ended.error();
  return std::optional<v1::SubmitStreamResponse>();
}

void JobStream::abort() { call_->context.TryCancel(); }

}  // namespace poold
