add_library(poold_rpc STATIC
  admin_handlers.cc
  calls.cc
  health_handlers.cc
  inbox.cc
  job_handlers.cc
  loop.cc
  read_output.cc
  server.cc
  submit_stream.cc)
target_link_libraries(poold_rpc PUBLIC poold_jobs PRIVATE poold_status)
