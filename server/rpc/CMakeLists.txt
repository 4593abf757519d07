add_library(poold_rpc STATIC
  access.cc
  admin_handlers.cc
  calls.cc
  connections.cc
  health_handlers.cc
  inbox.cc
  job_handlers.cc
  loop.cc
  outbox.cc
  read_output.cc
  reflection_handler.cc
  server.cc
  services.cc
  submit_stream.cc
  tls.cc
  token_handlers.cc)
target_link_libraries(poold_rpc PUBLIC poold_jobs PRIVATE poold_status spdlog::spdlog)
