add_executable(echo_handler echo.cc)
target_include_directories(echo_handler PRIVATE ${PROJECT_SOURCE_DIR})

add_executable(load EXCLUDE_FROM_ALL main.cc peers.cc poold.cc)
target_link_libraries(load PRIVATE poold::client poold_status)
