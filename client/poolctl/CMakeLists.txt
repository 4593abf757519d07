# What turns input into jobs, which needs no daemon.
add_library(poolctl_input STATIC
  arguments.cc
  batch_input.cc
  command_template.cc
  interpreters.cc
  json.cc
  line_reader.cc
  placeholder.cc
  shell_script.cc
  spec_maker.cc)
target_link_libraries(poolctl_input PUBLIC poold_base)

add_executable(poolctl
  administering.cc
  batch.cc
  command_line.cc
  describe.cc
  exit_status.cc
  feeder.cc
  inspecting.cc
  main.cc
  printing.cc
  progress_line.cc
  servers.cc
  submitting.cc
  tokens.cc)
target_compile_definitions(poolctl PRIVATE POOLD_VERSION="${PROJECT_VERSION}")
target_link_libraries(poolctl PRIVATE poolctl_input poold::client poold::pool poold_grpc CLI11::CLI11)
