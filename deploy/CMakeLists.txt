# What `cmake --install` puts in place. The component `daemon` is also the Debian package.

include(GNUInstallDirs)

install(TARGETS poold poold-launcher poolctl COMPONENT daemon)

function(poold_install file directory name)
  install(FILES ${file} DESTINATION ${directory} RENAME ${name} COMPONENT daemon)
endfunction()

# A unit names the programs by the prefix that the install is given, which may not be this build's.
foreach(kind system user)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${kind}/poold.service.in)
  set(unit ${CMAKE_CURRENT_BINARY_DIR}/${kind}/poold.service)
  install(CODE "
    cmake_path(APPEND CMAKE_INSTALL_PREFIX \"${CMAKE_INSTALL_BINDIR}\" OUTPUT_VARIABLE bindir)
    configure_file(\"${source}\" \"${unit}\" @ONLY)" COMPONENT daemon)
  poold_install(${unit} lib/systemd/${kind} poold.service)
endforeach()

poold_install(system/sysusers.conf lib/sysusers.d poold.conf)
poold_install(system/tmpfiles.conf lib/tmpfiles.d poold.conf)
poold_install(completions/poolctl.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions poolctl)
poold_install(completions/_poolctl ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions _poolctl)
poold_install(completions/poolctl.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d poolctl.fish)
install(FILES alerts.yml system/poold.toml TYPE DOC COMPONENT daemon)
install(DIRECTORY ../examples ../proto TYPE DOC USE_SOURCE_PERMISSIONS COMPONENT daemon
  PATTERN __pycache__ EXCLUDE)
# Only the package has it, and `cmake --install` leaves /etc alone.
install(FILES system/poold.toml DESTINATION /etc/poold COMPONENT conffile EXCLUDE_FROM_ALL)

# The man pages are the pages of docs/.
find_program(POOLD_LOWDOWN lowdown REQUIRED)
function(poold_manual page name section summary)
  set(source ${PROJECT_SOURCE_DIR}/docs/${page}.md)
  set(manual ${CMAKE_CURRENT_BINARY_DIR}/${name}.${section}.gz)
  add_custom_command(OUTPUT ${manual} DEPENDS ${source} make-manual VERBATIM
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-manual ${source} ${name} ${section} ${summary} ${manual})
  add_custom_target(manual_${name} ALL DEPENDS ${manual})
  install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section} COMPONENT daemon)
endfunction()

poold_manual(poolctl poolctl 1 "submit jobs to poold, follow them, and control its pools")
poold_manual(configuration poold.toml 5 "the flags and the config file of poold")
poold_manual(handlers poold-handlers 7 "warm workers for poold, in any language")
poold_manual(jobs poold-jobs 7 "what poold promises of a job")
poold_manual(machines poold-machines 7 "several daemons on one PostgreSQL database")
poold_manual(operating poold 8 "run the job daemon as a service")

set(CPACK_GENERATOR DEB)
set(CPACK_COMPONENTS_ALL daemon conffile)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The poold project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "job daemon with bounded pools that can be resized")
set(CPACK_PACKAGE_DESCRIPTION
  "Runs commands and handler calls for local and remote gRPC clients,\nand keeps every job on disk.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "init-system-helpers, procps, systemd")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
include(CPack)
