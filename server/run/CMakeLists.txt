add_library(poold_shim_protocol STATIC launcher/charter.cc shim_protocol.cc)
target_include_directories(poold_shim_protocol PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)

add_executable(poold-launcher
  launcher/job_cgroup.cc launcher/main.cc launcher/process_tree.cc launcher/shim.cc
  launcher/spawn.cc)
target_link_libraries(poold-launcher PRIVATE poold_shim_protocol)

add_library(poold_run STATIC
  allowance.cc
  capture.cc
  command.cc
  delegation.cc
  exchange.cc
  handler_log.cc
  handler_process.cc
  launcher.cc
  output.cc
  output_cursor.cc
  reply.cc
  residence.cc
  resident.cc
  shim.cc)
target_link_libraries(poold_run
  PUBLIC poold_base poold::pool
  PRIVATE poold_shim_protocol spdlog::spdlog)
add_dependencies(poold_run poold-launcher)
