add_library(poold_jobs STATIC
  disk_space.cc
  drain_cursor.cc
  engine.cc
  gate.cc
  invocation.cc
  job.cc
  job_queue.cc
  ledger.cc
  lifecycle.cc
  pool.cc
  pools.cc
  retention.cc
  supervisor.cc
  tally.cc
  waiting_room.cc
  writer.cc)
target_link_libraries(poold_jobs
  PUBLIC poold_config poold_run poold_store poold::pool
  PRIVATE spdlog::spdlog)
