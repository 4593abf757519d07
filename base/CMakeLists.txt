# What the server and the client share.
add_library(poold_base STATIC
  account.cc
  address.cc
  digest.cc
  enum_names.cc
  files.cc
  locations.cc
  parse_time.cc
  refusal.cc
  result.cc
  spec_rules.cc
  text.cc
  units.cc
  unix_socket.cc)
target_include_directories(poold_base PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(poold_base PUBLIC poold_messages fmt::fmt PRIVATE Boost::headers OpenSSL::Crypto)

add_library(poold_status STATIC grpc_setup.cc status.cc)
target_link_libraries(poold_status PUBLIC poold_base poold_services)
