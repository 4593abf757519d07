#include "server/jobs/retention.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "base/job_spec.h"

namespace poold {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kJobsPerStep = 256;
// Steps take turns with batches of submissions, so under a flood they must be as large as those.
constexpr std::uint64_t kJobsPerStepWhenBehind = 4096;
constexpr std::uint64_t kBytesPerStep = 8 * kMiB;  // In the database.
// At a limit, each job that finishes expires another. This lets them share a step.
constexpr Duration kGathering = 100ms;
// What a crash can lose of the uptime.
constexpr Duration kLongestUnsaved = 10min;

}  // namespace

Retention::Retention(Store& store, Ledger& ledger, const Roster& roster, Writer& writer,
                     ThreadPoolExecutor& background)
    : store_(store), ledger_(ledger), roster_(roster), writer_(writer), background_(background) {}

void Retention::configure(const RetentionConfig& config) {
  config_ = config;
  // Holds do not outlast a daemon, so its clients get a moment to come back and renew them.
  if (first_look_ == kNever) first_look_ = deadline_after(store_.history().jobs == 0 ? 0s : 2s);
  look_in(0s);
}

void Retention::consider() {
  if (is_over_a_limit()) look_in(kGathering);
}

bool Retention::is_over_a_limit() const {
  return store_.history().jobs > config_.jobs || store_.history().bytes > config_.bytes;
}

void Retention::look_in(Duration delay) {
  const Deadline time = std::max(deadline_after(delay), first_look_);
  if (stepping_ || time >= next_look_.first) return;
  writer_.cancel(next_look_);
  next_look_ = writer_.post_at(time, [this] {
    if (!stepping_) take_step();
  });
}

void Retention::take_step() {
  writer_.cancel(std::exchange(next_look_, {kNever, 0}));
  Result<Step> step = attempt([this] { return choose(); });
  if (!step) {
    const bool is_outage = step.error().reason() == v1::ERROR_REASON_STORE_UNAVAILABLE;
    if (!is_outage) spdlog::error("cannot expire jobs: {}", step.error().message());
    look_in(is_outage ? 1s : 60s);
    return;
  }
  if (step->jobs.empty() && step->files.empty()) {
    if (ledger_.uptime() - store_.history().uptime >= kLongestUnsaved &&
        store_.history().jobs > 0) {
      ledger_.other_changes().saves_uptime = true;
    }
    look_in(std::clamp(step->next_look, kGathering, kLongestUnsaved));
    return;
  }

  stepping_ = true;
  carry_out(std::move(step).value(), [this] {
    stepping_ = false;
    look_in(0s);
  });
}

Finished Retention::removable(const v1::Job& job) {
  if (!is_final(job.state())) {
    throw Failure(
        invalid_argument(fmt::format("job {} has not finished; cancel it first", job.id())));
  }
  const bool may_have_files =
      job.stdout_bytes() + job.stderr_bytes() > 0 || !job.earlier_attempts().empty();
  return {.id = job.id(),
          .state = job.state(),
          .attempts = job.attempts(),
          .file_bytes = may_have_files ? 1U : 0U};
}

void Retention::remove(std::vector<Finished> jobs, Task done) {
  for (const Finished& job : jobs) ledger_.herald().write_off(job.id);
  Step step;
  step.jobs = std::move(jobs);
  carry_out(std::move(step), std::move(done));
}

// Files go first: after a crash, a job without its file says that it expired, but a file without
// its job would stay for ever.
void Retention::carry_out(Step step, Task done) {
  background_.execute([this, step = std::move(step), done = std::move(done)]() mutable {
    for (const auto* const jobs : {&step.jobs, &step.files}) {
      for (const Finished& job : *jobs) {
        if (job.file_bytes > 0) ledger_.files().remove_all(job.id, job.attempts);
      }
    }
    writer_.post([this, step = std::move(step), done = std::move(done)]() mutable {
      Changes& changes = ledger_.other_changes();
      for (const Finished& job : step.files) changes.expired_files.push_back(job.id);
      for (const Finished& job : step.jobs) changes.expired.push_back(job.id);
      const bool takes_drained = !std::ranges::all_of(step.jobs, &Finished::counts);
      ledger_.on_commit([this, takes_drained, done = std::move(done)]() mutable {
        if (takes_drained) only_drained_until_ = 0;  // Once one has gone, its sequence can recur.
        done();
      });
    });
  });
}

Retention::Step Retention::choose() {
  Step step;
  const std::uint64_t excess =
      store_.history().jobs - std::min(store_.history().jobs, config_.jobs);
  step.most_jobs = std::clamp(excess / 8, kJobsPerStep, kJobsPerStepWhenBehind);
  choose_by_age(step);
  if (step.jobs.empty()) choose_files(step);
  if (step.jobs.empty() && step.files.empty()) choose_by_pressure(step);
  return step;
}

void Retention::choose_by_age(Step& step) {
  step.next_look = config_.age;  // Of a job that has yet to finish.
  const Duration now = ledger_.uptime();
  scan(0, false, step, [&](Finished& job) {
    if (const Duration left = job.uptime + config_.age - now; left > 0s) {
      step.next_look = std::min(step.next_look, left);
      return false;
    }
    if (!passes_over(job, step)) step.jobs.push_back(job);
    return true;
  });
}

void Retention::choose_files(Step& step) {
  std::uint64_t bytes = store_.history().bytes;
  scan(0, true, step, [&](Finished& job) {
    if (bytes <= config_.bytes) return false;
    if (!job.counts()) return true;
    if (passes_over(job, step)) {
      step.held_file_bytes += job.file_bytes;
    } else {
      step.files.push_back(job);
    }
    bytes -= job.file_bytes;
    return true;
  });
}

void Retention::choose_by_pressure(Step& step) {
  History left = store_.history();
  left.bytes -= step.held_file_bytes;  // They will go soon, and are no reason to drop small jobs.
  bool only_drained = true;
  scan(only_drained_until_, false, step, [&](Finished& job) {
    if (left.jobs <= config_.jobs && left.bytes <= config_.bytes) return false;
    only_drained &= !job.counts();
    if (only_drained) only_drained_until_ = job.sequence;
    if (!job.counts()) return true;
    // A held job counts as gone, or the jobs after it would go in its stead.
    --left.jobs;
    left.bytes -= std::min(left.bytes, job.bytes);
    if (!passes_over(job, step)) step.jobs.push_back(job);
    return true;
  });
}

bool Retention::passes_over(const Finished& job, Step& step) const {
  if (!roster_.is_held(job)) return false;
  step.next_look = kGathering;
  return true;
}

// Shows `visit` the jobs until it returns false or the step is full.
void Retention::scan(std::uint64_t after, bool with_files, Step& step,
                     const std::function<bool(Finished&)>& visit) {
  std::uint64_t bytes = 0;
  for (std::size_t count = 1;; count = kJobsPerStep) {
    std::vector<Finished> page = store_.finished_after(after, with_files, count);
    for (Finished& job : page) {
      after = job.sequence;
      bytes += job.bytes + (ledger_.is_shared() ? job.file_bytes : 0);
      if (!visit(job)) return;
      const std::size_t chosen = step.jobs.size() + step.files.size();
      if (chosen >= step.most_jobs || (chosen > 0 && bytes >= kBytesPerStep)) return;
    }
    if (page.size() < count) return;
  }
}

}  // namespace poold
