#include "server/run/allowance.h"

#include <sys/resource.h>

#include <algorithm>

namespace poold {
namespace {

std::size_t shares_within_limit() {
  constexpr rlim_t kEach = 6;  // A socket, two pipes, two files, and their directory to sync.
  constexpr rlim_t kOwn = 40;  // The store, the listeners and gRPC.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t for_jobs = limit.rlim_cur - limit.rlim_cur / 4;  // The rest is for clients.
  return (std::max(for_jobs, kOwn + kEach) - kOwn) / kEach;
}

}  // namespace

Allowance::Share Allowance::take(const std::stop_token& stop) {
  MutexLock lock(mutex_);
  total_ = shares_within_limit();
  if (!given_back_.wait(lock, stop, [this]() POOLD_REQUIRES(mutex_) { return taken_ < total_; }))
    return {};
  ++taken_;
  return Share(this);
}

// Fewer than half, since idle workers may have the other half.
Allowance::Tenancy Allowance::try_settle() {
  const MutexLock lock(mutex_);
  if (tenants_ > 0 && 2 * (tenants_ + 1) >= shares_within_limit()) return {};
  ++tenants_;
  return Tenancy(this);
}

// So idle workers never hold more than half of them.
bool Allowance::is_scarce() const {
  const MutexLock lock(mutex_);
  return 2 * taken_ > total_;
}

void Allowance::GiveBack::operator()(Allowance* allowance) const {
  const MutexLock lock(allowance->mutex_);
  --allowance->taken_;
  allowance->given_back_.notify_one();
}

void Allowance::Vacate::operator()(Allowance* allowance) const {
  const MutexLock lock(allowance->mutex_);
  --allowance->tenants_;
}

}  // namespace poold
