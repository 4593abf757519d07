#include "server/jobs/mirror.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "base/job_spec.h"

namespace poold {
namespace {

using enum v1::JobState;

void enqueue(const JobPtr& job) {
  job->pool->line_up(*job);
  job->pool->requeue(job);
}

// For jobs in order of id. One that was scheduled comes after those that were accepted before it
// fell due.
void enqueue_as_before(const std::vector<JobPtr>& jobs) {
  std::vector<std::pair<Time, JobPtr>> entries;
  entries.reserve(jobs.size());
  Time accepted;  // It never goes back, though the clock may have.
  for (const JobPtr& job : jobs) {
    accepted = std::max(accepted, from_proto(job->status.submit_time()));
    entries.emplace_back(std::max(accepted, from_proto(job->status.due_time())), job);
  }
  std::ranges::sort(entries, {},
                    [](const auto& entry) { return std::pair(entry.first, entry.second->id()); });
  for (const auto& [time, job] : entries) enqueue(job);
}

}  // namespace

void Mirror::recover() {
  ledger_.catch_up();
  std::map<std::uint64_t, JobPtr> unseen = ledger_.jobs();
  std::vector<JobPtr> queued;
  const Result<> read = attempt([&] {
    store_.for_each_unfinished([&](StoredJob stored) {
      unseen.erase(stored.status.id());
      News::OfJob news{.job = std::move(stored), .output = {}};
      if (JobPtr job = hear(news)) queued.push_back(std::move(job));
    });
  });
  enqueue_as_before(queued);
  if (!read) throw Failure(read.error());
  for (const auto& [id, job] : unseen) hear_of_ended(job);
  if (!queued.empty()) spdlog::info("{} jobs are queued", queued.size());
}

// Jobs enter the queues before any leaves, or room would seem to be free that has been given away.
void Mirror::hear(std::vector<News::OfJob> news) {
  ledger_.catch_up();
  std::vector<News::OfJob*> later;
  for (News::OfJob& each : news) {
    if (each.job.status.state() != JOB_STATE_QUEUED) {
      later.push_back(&each);
    } else if (const JobPtr job = hear(each)) {
      enqueue(job);
    }
  }
  for (News::OfJob* const each : later) std::ignore = hear(*each);
}

// Returns the job if it has yet to be put in its queue.
JobPtr Mirror::hear(News::OfJob& news) {
  const v1::Job& status = news.job.status;
  JobPtr job = ledger_.find(status.id());
  if (!job) {
    if (is_final(status.state())) return nullptr;
    job = as_job(std::move(news.job));
    job->pool = &pools_[std::string(job->pool_name())];
    ledger_.adopt(job);
    if (job->state() == JOB_STATE_SCHEDULED) timetable_.consider(job);
  } else if (job->runs_here && status.state() == JOB_STATE_RUNNING &&
             status.node() == ledger_.node() && status.attempts() == job->status.attempts()) {
    hear_of_own(job, status);
    return nullptr;
  } else {
    if (status.state() == job->state() && !job->changed &&
        status.SerializeAsString() == job->status.SerializeAsString()) {
      return nullptr;
    }
    overwrite(job, news);
  }
  return job->state() == JOB_STATE_QUEUED ? job : nullptr;
}

// Another node can only ask for it to be stopped.
void Mirror::hear_of_own(const JobPtr& job, const v1::Job& status) {
  if (status.stopping_as() == JOB_STATE_UNSPECIFIED) return;
  if (status.stopping_as() != JOB_STATE_CANCELLED) {
    supervisor_.stop(job, status.stopping_as(), status.error());
  } else if (is_final(job->state())) {
    // It has ended while this node was cut off, but the cancellation was committed first.
    job->status.set_state(JOB_STATE_CANCELLED);
    job->status.set_error(status.error());
  } else {
    supervisor_.cancel(job, status.error());
  }
}

void Mirror::hear_of_ended(const JobPtr& job) {
  Result<StoredJob> stored =
      unless_gone([&] { return store_.load(job->id(), Store::Detail::kSummary); });
  News::OfJob news;
  if (stored) {
    news.job = std::move(stored).value();
  } else {
    Herald::refuse(*job, stored.error());
    news.job.status.set_id(job->id());
    news.job.status.set_state(JOB_STATE_LOST);
  }
  overwrite(job, news);
}

void Mirror::overwrite(const JobPtr& job, News::OfJob& news) {
  v1::Job& status = news.job.status;
  if (is_final(status.state()) && !news.output && needs_small_output(*job, status)) {
    Result<SmallOutput> output =
        unless_gone([&] { return store_.small_output(job->id(), status.attempts()); });
    if (!output) Herald::refuse(*job, output.error());
    if (output) news.output = std::move(output).value();
  }
  if (job->runs_here) fence_off(*job);
  if (job->state() == JOB_STATE_QUEUED) job->pool->take_back(*job);
  timetable_.forget(*job);  // Even one that has ended here, as that was never committed.
  job->small_output =
      news.output ? std::make_unique<SmallOutput>(std::move(*news.output)) : nullptr;

  if (status.state() == JOB_STATE_RUNNING && job->output && !job->is_call &&
      current_attempt(job->status) == status.attempts()) {
    job->output->grow_to(output_sizes(status));
  } else if (current_attempt(job->status) != current_attempt(status) || is_final(status.state())) {
    job->output = nullptr;
  }
  // A stream sends what is short along with the outcome.
  if (job->small_output && !job->is_call && !job->subscriptions.empty()) {
    job->output = ledger_.files().open(job->id(), status.attempts(), output_sizes(status),
                                       *job->small_output);
  }
  ledger_.overwrite(job, std::move(status));
}

void Mirror::fence_off(Job& job) {
  job.runs_here = false;
  ++job.fence;
  job.stop.request_stop();
  job.output = nullptr;
  Changes& late = ledger_.other_changes();
  const auto is_its = [&job](const auto& change) { return change.id == job.id(); };
  std::erase_if(late.earlier_outputs, is_its);
  std::erase_if(late.output_pieces, is_its);
}

}  // namespace poold
