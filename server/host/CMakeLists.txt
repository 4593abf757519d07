add_library(poold_host STATIC
  certificate.cc
  listener.cc
  lock_file.cc
  metrics.cc
  metrics_endpoint.cc
  process.cc
  service_manager.cc
  state_dir.cc)
target_link_libraries(poold_host
  PUBLIC poold_config Boost::headers spdlog::spdlog
  PRIVATE OpenSSL::SSL poold_systemd prometheus-cpp::core)
