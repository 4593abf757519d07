add_library(poold_client STATIC client.cc connection.cc job_stream.cc open_jobs.cc patience.cc)
add_library(poold::client ALIAS poold_client)
target_link_libraries(poold_client PUBLIC poold_base poold::pool PRIVATE poold_status)

add_subdirectory(poolctl)
