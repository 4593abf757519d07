# Example rules for Prometheus.
groups:
  - name: poold
    rules:
      - alert: PooldPoolNearlySaturated
        expr: >
          poold_pool_active_workers >= poold_pool_max_workers
          and (poold_queue_jobs >= 0.8 * poold_queue_capacity_jobs
               or poold_queue_bytes >= 0.8 * poold_queue_capacity_bytes)
        for: 10m
        annotations:
          summary: "Every worker of {{ $labels.pool }} is busy, and its queue is nearly full."
      - alert: PooldRejectingJobs
        expr: rate(poold_rejections_total[5m]) > 0
        for: 10m
        annotations:
          summary: "{{ $labels.pool }} has been turning submissions away."
      - alert: PooldJobsCannotStart
        expr: poold_pool_has_problem == 1
        for: 5m
        annotations:
          summary: "{{ $labels.pool }} starts no job. `poolctl stats` says why."
      - alert: PooldDiskIsLow
        expr: poold_disk_is_low == 1
        annotations:
          summary: "The daemon's disk is nearly full, so it accepts no jobs."
