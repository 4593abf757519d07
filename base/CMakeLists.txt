# What the server and the client share.
add_library(poold_base STATIC
  enum_names.cc files.cc locations.cc result.cc spec_rules.cc text.cc units.cc unix_socket.cc)
target_include_directories(poold_base PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(poold_base PUBLIC poold_messages fmt::fmt PRIVATE Boost::headers)

add_library(poold_status STATIC status.cc)
target_link_libraries(poold_status PUBLIC poold_base poold_services)
