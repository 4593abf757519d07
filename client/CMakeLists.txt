add_library(poold_client STATIC client.cc connection.cc job_stream.cc)
add_library(poold::client ALIAS poold_client)
target_link_libraries(poold_client PUBLIC poold_base PRIVATE poold_status poold::pool)

add_subdirectory(poolctl)
