# Installs poold::server and poold::client, and what they are made of, for find_package(poold).

include(GNUInstallDirs)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/poold)
set(client_headers ${CMAKE_INSTALL_INCLUDEDIR}/poold-client)

set_target_properties(poold_server PROPERTIES EXPORT_NAME server)
set_target_properties(poold_client PROPERTIES EXPORT_NAME client)
target_include_directories(poold_server PUBLIC $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(poold_client PUBLIC $<INSTALL_INTERFACE:${client_headers}>)
target_compile_definitions(poold_server PUBLIC
  $<INSTALL_INTERFACE:POOLD_LAUNCHER="$<INSTALL_PREFIX>/${CMAKE_INSTALL_BINDIR}/poold-launcher">)

install(TARGETS poold_base poold_client poold_config poold_host poold_jobs poold_messages poold_rpc
  poold_run poold_server poold_services poold_shim_protocol poold_status poold_store
  EXPORT poold-libraries COMPONENT libraries)
install(EXPORT poold-libraries NAMESPACE poold:: DESTINATION ${package_dir} COMPONENT libraries)
install(FILES cmake/Dependencies.cmake DESTINATION ${package_dir} COMPONENT libraries)
install(DIRECTORY server/include/ TYPE INCLUDE COMPONENT libraries)
install(DIRECTORY base client ${PROJECT_BINARY_DIR}/proto/poold DESTINATION ${client_headers}
  COMPONENT libraries FILES_MATCHING PATTERN *.h PATTERN poolctl EXCLUDE)
