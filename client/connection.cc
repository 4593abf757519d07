#include "client/connection.h"

#include <utility>

#include "base/status.h"

namespace poold {

Connection::Connection(Endpoint endpoint) : endpoint_(std::move(endpoint)) {
  lines_.emplace_back(endpoint_, endpoint_.address);
  for (const Address& fallback : endpoint_.fallbacks) lines_.emplace_back(endpoint_, fallback);
}

Result<> Connection::connect() const {
  const MutexLock one_at_a_time(connecting_);
  if (const MutexLock lock(mutex_); !store_id_.empty()) return {};
  return on_any_line([this] {
    grpc::ClientContext context;
    const Line& line = prepare(context);
    v1::Stats stats;
    Result<> asked = conclude(line, line.check(line.admin().GetStats(&context, {}, &stats)));
    const MutexLock lock(mutex_);
    store_id_ = stats.store_id();
    return asked;
  });
}

const Line& Connection::prepare(grpc::ClientContext& context) const {
  const Line& line = lines_[in_use_];
  line.show_token(context);
  const MutexLock lock(mutex_);
  if (!store_id_.empty()) context.AddMetadata(kStoreHeader, store_id_);
  return line;
}

Result<> Connection::conclude(const Line& line, Result<> ended) const {
  if (!ended && is_outage(ended.error())) {
    // Another thread may have moved on already.
    auto failed = static_cast<std::size_t>(&line - lines_.data());
    in_use_.compare_exchange_strong(failed, (failed + 1) % lines_.size());
  }
  return ended;
}

}  // namespace poold
