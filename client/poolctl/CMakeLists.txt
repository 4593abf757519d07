# What turns input into jobs, which needs no daemon.
add_library(poolctl_input STATIC
  arguments.cc
  batch_input.cc
  batch_name.cc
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
  batch_interruption.cc
  batch_report.cc
  changing.cc
  command_line.cc
  dashboard.cc
  describe.cc
  exit_status.cc
  feeder.cc
  inspecting.cc
  last_words.cc
  lookout.cc
  main.cc
  option_groups.cc
  printing.cc
  progress_line.cc
  selecting.cc
  servers.cc
  stopping.cc
  submitting.cc
  table.cc
  terminal.cc
  tokens.cc
  top.cc
  waiting.cc)
target_compile_definitions(poolctl PRIVATE POOLD_VERSION="${PROJECT_VERSION}")
target_link_libraries(poolctl PRIVATE poolctl_input poold::client poold::pool poold_grpc CLI11::CLI11)
