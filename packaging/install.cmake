# What `cmake --install` puts in place, and the same as a .deb for CPack.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(share ${CMAKE_INSTALL_DATADIR})
set(cmake_package ${CMAKE_INSTALL_LIBDIR}/cmake/plugrun)
set(pkgconfig ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# A plug links plugrun::plug, which is only the headers, and its tests link plugrun::testing.
add_library(plugrun_headers INTERFACE)
set_target_properties(plugrun_headers PROPERTIES EXPORT_NAME plug)
set_target_properties(plugrun_library PROPERTIES EXPORT_NAME testing)
install(TARGETS plugrun plugrun_library plugrun_headers EXPORT plugrun
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT plugrun NAMESPACE plugrun:: FILE plugrun-config.cmake DESTINATION ${cmake_package})
write_basic_package_version_file(plugrun-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/plugrun-config-version.cmake DESTINATION ${cmake_package})
install(FILES runner/plugrun.h testing/plugrun_testing.h TYPE INCLUDE)

file(RELATIVE_PATH prefix_from_pkgconfig /${pkgconfig} /)
configure_file(packaging/plugrun.pc.in plugrun.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/plugrun.pc DESTINATION ${pkgconfig})

install(TARGETS plugrun_module DESTINATION ${CMAKE_INSTALL_LIBDIR}/lua/5.4)
install(DIRECTORY lua/stubs/ testing/stubs/ DESTINATION ${share}/plugrun/stubs)

add_custom_command(OUTPUT plugrun.1.gz COMMAND plugrun manual > plugrun.1 COMMAND gzip -9nf plugrun.1
                   DEPENDS plugrun)
add_custom_target(man_page ALL DEPENDS plugrun.1.gz)
install(FILES ${PROJECT_BINARY_DIR}/plugrun.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

install(FILES packaging/completion.bash DESTINATION ${share}/bash-completion/completions
        RENAME plugrun)
install(FILES packaging/completion.fish DESTINATION ${share}/fish/vendor_completions.d
        RENAME plugrun.fish)
# Debian's zsh looks in the one under /usr, and in the other under /usr/local.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES \"(^|_CPack_Packages/.*)/usr$\")
    set(folder vendor-completions)
  endif()
  file(INSTALL \"${PROJECT_SOURCE_DIR}/packaging/completion.zsh\" RENAME _plugrun
       DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${share}/zsh/\${folder}\")")

# With the files that the manual links to, where its links lead.
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS)
foreach(file runner/plugrun.h testing/plugrun_testing.h lua/stubs/plugrun.lua
             testing/stubs/plugrun/testing.lua server/openapi.json server/plugrun.service)
  cmake_path(GET file PARENT_PATH folder)
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DOCDIR}/${folder})
endforeach()
install(DIRECTORY plugs/adapters DESTINATION ${CMAKE_INSTALL_DOCDIR}/plugs)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The plugrun authors")
set(CPACK_PACKAGE_DESCRIPTION
    "plugrun wraps a coding agent, or any command, in a chain of plugs that make
what a session needs, and destroy it again without leaking or losing work.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "git, libcurl4, libmicrohttpd12, libpq5") # loaded when needed
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bubblewrap, postgresql-client")
include(CPack)
