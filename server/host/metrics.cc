#include "server/host/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <functional>
#include <limits>

namespace poold {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;
using Stats = v1::PoolStats;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

ClientMetric sample(double value, std::vector<ClientMetric::Label> labels = {}) {
  ClientMetric metric;
  metric.label = std::move(labels);
  metric.gauge.value = metric.counter.value = value;  // Its family's type chooses.
  return metric;
}

ClientMetric sample(const Histogram& times, std::vector<ClientMetric::Label> labels = {}) {
  ClientMetric metric = sample(0, std::move(labels));
  ClientMetric::Histogram& histogram = metric.histogram;
  for (std::size_t range = 0; range < times.counts.size(); ++range) {
    histogram.sample_count += times.counts[range];
    histogram.bucket.push_back({histogram.sample_count, range < Histogram::kBounds.size()
                                                            ? Histogram::kBounds[range]
                                                            : kInfinity});
  }
  histogram.sample_sum = times.total_seconds;
  return metric;
}

class Page {
 public:
  explicit Page(const Measurements& now) : now_(now) {}

  MetricFamily& add(const char* name, MetricType type, const char* help) {
    return families_.emplace_back(MetricFamily{std::string("poold_") + name, help, type, {}});
  }

  // `read` takes a pool's statistics, or all that was measured of it.
  template <class Read>
  void add_for_pools(const char* name, MetricType type, const char* help, Read read) {
    MetricFamily& family = add(name, type, help);
    for (const Measurements::OfPool& pool : now_.pools) {
      std::vector<ClientMetric::Label> labels{{"pool", pool.stats.name()}};
      if constexpr (std::is_invocable_v<Read, const Stats&>) {
        family.metric.push_back(sample(static_cast<double>(std::invoke(read, pool.stats)), labels));
      } else {
        family.metric.push_back(sample(std::invoke(read, pool), labels));
      }
    }
  }

  void add_outcomes() {
    MetricFamily& family =
        add("jobs_finished_total", MetricType::Counter, "Jobs that reached each final state.");
    const google::protobuf::Descriptor& states = *v1::OutcomeCounts::descriptor();
    for (const Measurements::OfPool& pool : now_.pools) {
      for (int index = 0; index < states.field_count(); ++index) {
        const auto count = v1::OutcomeCounts::GetReflection()->GetUInt64(pool.stats.outcomes(),
                                                                         states.field(index));
        family.metric.push_back(sample(
            static_cast<double>(count),
            {{"pool", pool.stats.name()}, {"state", std::string(states.field(index)->name())}}));
      }
    }
  }

  [[nodiscard]] std::string text() const {
    return prometheus::TextSerializer().Serialize(families_);
  }

 private:
  const Measurements& now_;
  std::vector<MetricFamily> families_;
};

}  // namespace

std::string metrics_page(const Measurements& now) {
  using enum MetricType;
  Page page(now);
  page.add_for_pools("pool_core_workers", Gauge, "The pool's core_size.", &Stats::core_size);
  page.add_for_pools("pool_max_workers", Gauge, "The pool's max_size.", &Stats::max_size);
  page.add_for_pools("pool_workers", Gauge, "Workers that exist.", &Stats::pool_size);
  page.add_for_pools("pool_active_workers", Gauge, "Workers that have a job.",
                     &Stats::active_count);
  page.add_for_pools(
      "pool_has_problem", Gauge, "1 while queued jobs cannot start.",
      [](const Stats& pool) { return pool.unconfigured() || !pool.problem().empty(); });
  page.add_for_pools("pool_paused", Gauge, "1 while it is paused.", &Stats::paused);
  page.add_for_pools("scheduled_jobs", Gauge, "Jobs that wait for a time, a retry or other jobs.",
                     &Stats::scheduled_count);
  page.add_for_pools("queue_jobs", Gauge, "Jobs in the queue.", &Stats::queue_size);
  page.add_for_pools(
      "queue_capacity_jobs", Gauge, "The pool's queue_capacity.", [](const Stats& pool) {
        return pool.queue_capacity() == kUnboundedCapacity ? kInfinity : pool.queue_capacity();
      });
  page.add_for_pools("queue_bytes", Gauge, "The size of the jobs in the queue.",
                     &Stats::queued_bytes);
  page.add_for_pools("queue_capacity_bytes", Gauge, "The pool's queue_bytes.", &Stats::queue_bytes);
  page.add_for_pools("waiting_submissions", Gauge, "Submissions that wait for room.",
                     &Stats::waiting_count);
  page.add_for_pools("rejections_total", Counter, "Submissions that found the pool saturated.",
                     &Stats::rejected_count);
  page.add_outcomes();
  page.add_for_pools("job_wait_seconds", Histogram, "From a job's entering the queue to its start.",
                     &Measurements::OfPool::wait_times);
  page.add_for_pools("job_run_seconds", Histogram, "From a job's start to its end.",
                     &Measurements::OfPool::run_times);
  page.add("commit_seconds", Histogram, "The time to write and sync a transaction.").metric = {
      sample(now.commit_times)};
  page.add("kept_jobs", Gauge, "Finished jobs that have yet to expire.").metric = {
      sample(static_cast<double>(now.kept_jobs))};
  page.add("kept_bytes", Gauge, "The size of those jobs, with their output.").metric = {
      sample(static_cast<double>(now.kept_bytes))};
  page.add("disk_is_low", Gauge, "1 while a full disk keeps jobs from being accepted.").metric = {
      sample(now.disk_is_low ? 1 : 0)};
  return page.text();
}

}  // namespace poold
