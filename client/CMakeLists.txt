add_library(poold_client STATIC
  client.cc connection.cc diagnosis.cc endpoint.cc job_stream.cc line.cc
  open_jobs.cc patience.cc submitter.cc)
add_library(poold::client ALIAS poold_client)
target_link_libraries(poold_client PUBLIC poold_base poold::pool
  PRIVATE $<BUILD_INTERFACE:Boost::headers> OpenSSL::SSL poold_status)

add_subdirectory(poolctl)
