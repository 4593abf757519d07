#include "server/run/resident.h"

#include <algorithm>
#include <utility>

#include "base/sleep.h"

namespace poold {
namespace {

using namespace std::chrono_literals;

Duration pause_after(int failures) {
  constexpr int kMostDoublings = 8;
  return std::min<Duration>(25ms * (1 << std::min(failures, kMostDoublings + 1)), 10s);
}

}  // namespace

Resident::Resident(Residence& residence, Launcher& launcher)
    : residence_(residence),
      allowance_(launcher.allowance()),
      shim_(launcher),
      keeper_([this](const std::stop_token& stop) { keep(stop); }) {}

void Resident::keep(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const Residence::Assignment assignment = residence_.assignment();
    const std::stop_source done_with_it;
    const auto finish = [&done_with_it] { done_with_it.request_stop(); };
    const std::stop_callback with_the_worker(stop, finish);
    const std::stop_callback with_a_reload(assignment.replaced, finish);

    if (assignment.program) {
      offer(nullptr, false);
      std::string problem = keep_one(*assignment.program, done_with_it.get_token());
      if (problem.empty() || done_with_it.stop_requested()) {
        failures_ = 0;
        continue;
      }
      ++failures_;
      residence_.set_problem(std::move(problem));
    }
    offer(nullptr, true);
    sleep_unless_stopped(assignment.program ? pause_after(failures_) : 1h,
                         done_with_it.get_token());
  }
  has_left_ = true;
}

// Runs one process to its end, and returns what was wrong with it, if anything.
std::string Resident::keep_one(const Program& program, const std::stop_token& stop) {
  const Allowance::Tenancy tenancy = allowance_.try_settle();
  if (!tenancy) return "the daemon's limit on open files leaves no room for another process";
  const Shim::Lease lease = shim_.prepare(stop, [] {});
  if (!lease) return {};
  Result<std::string> problem = attempt([&] {
    const auto process = std::make_shared<HandlerProcess>(residence_.name(), program);
    const std::stop_callback retire(stop, [&process] { process->retire(); });
    process->attend(shim_, [&] {
      residence_.set_problem({});
      offer(process, false);
    });
    return process->problem();
  });
  return problem ? problem.value() : problem.error().message();
}

void Resident::offer(std::shared_ptr<HandlerProcess> process, bool resting) {
  const MutexLock lock(mutex_);
  latest_ = std::move(process);
  resting_ = resting;
  changed_.notify_all();
}

bool Resident::await_ready(const std::stop_token& stop,
                           const std::function<void()>& before_waiting) {
  if (in_use_ && in_use_->takes_jobs()) return true;
  in_use_ = nullptr;
  before_waiting();
  MutexLock lock(mutex_);
  changed_.wait(lock, stop, [this]() POOLD_REQUIRES(mutex_) {
    if (latest_ && latest_->takes_jobs()) in_use_ = latest_;
    return in_use_ || resting_;
  });
  return in_use_ != nullptr;
}

void Resident::await_next_try(const std::stop_token& stop) {
  MutexLock lock(mutex_);
  changed_.wait_for(lock, stop, 200ms, [this]() POOLD_REQUIRES(mutex_) { return !resting_; });
}

HandlerReply Resident::call(std::uint64_t job_id, std::string_view payload,
                            const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (await_ready(stop, [] {})) {
      if (std::optional<HandlerReply> reply = in_use_->call(job_id, payload, stop)) {
        return std::move(*reply);
      }
    } else if (residence_.has_program()) {
      await_next_try(stop);
    } else {
      return {.data = "its handler left the config file just as it began"};
    }
  }
  return {};
}

void Departures::add(std::unique_ptr<Resident> resident) {
  resident->keeper_.request_stop();
  const MutexLock lock(mutex_);
  std::erase_if(leaving_, [](const auto& earlier) { return earlier->has_left_.load(); });
  leaving_.push_back(std::move(resident));
}

}  // namespace poold
