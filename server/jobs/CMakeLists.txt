add_library(poold_jobs STATIC
  caller.cc
  cluster.cc
  disk_space.cc
  drain_cursor.cc
  engine.cc
  engine_admin.cc
  engine_jobs.cc
  gate.cc
  herald.cc
  invocation.cc
  job.cc
  job_queue.cc
  known_keys.cc
  ledger.cc
  lifecycle.cc
  mirror.cc
  output_files.cc
  overrides.cc
  pool.cc
  pools.cc
  retention.cc
  retries.cc
  retry_policy.cc
  roster.cc
  runner.cc
  supervisor.cc
  tally.cc
  timetable.cc
  uploads.cc
  waiting_room.cc
  writer.cc)
target_link_libraries(poold_jobs
  PUBLIC Boost::headers poold_config poold_run poold_store poold::pool
  PRIVATE spdlog::spdlog)
