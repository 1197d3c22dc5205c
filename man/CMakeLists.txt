# The manual pages and the completions are written by a program that is linked with prof's option
# tables and reads prof.h, so they cannot drift from either.
set(PROF_GENERATOR "" CACHE FILEPATH "For a cross build: man/prof-generator of a native build")
if(PROF_GENERATOR)
  set(generator ${PROF_GENERATOR})
elseif(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "Building without manual pages and completions (set PROF_GENERATOR)")
  return()
else()
  file(GLOB sources CONFIGURE_DEPENDS generator/*.c)
  add_executable(prof-generator ${sources})
  target_link_libraries(prof-generator PRIVATE prof_cli)
  set(generator prof-generator)
endif()

find_program(SCDOC scdoc NO_CMAKE_FIND_ROOT_PATH)
if(NOT SCDOC)
  message(STATUS "Building without manual pages (Debian and Ubuntu: scdoc)")
endif()

set(made ${CMAKE_CURRENT_BINARY_DIR}/made)
set(header ${PROJECT_SOURCE_DIR}/counters/prof.h)
file(GLOB texts CONFIGURE_DEPENDS *.scd *.bash)
add_custom_command(
  OUTPUT made.stamp
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${made}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${made}
  COMMAND ${generator} ${header} ${CMAKE_CURRENT_SOURCE_DIR} ${made}
  COMMAND ${CMAKE_COMMAND} -DSCDOC=${SCDOC} -DFOLDER=${made} -P
          ${CMAKE_CURRENT_SOURCE_DIR}/Typeset.cmake
  COMMAND ${CMAKE_COMMAND} -E touch made.stamp
  DEPENDS ${generator} ${header} ${texts} Typeset.cmake
  COMMENT "Writing the manual pages and completions"
  VERBATIM)
add_custom_target(manual ALL DEPENDS made.stamp COMMENT "Making the manual")

if(SCDOC)
  install(DIRECTORY ${made}/man1 ${made}/man3 TYPE MAN)
endif()
install(FILES ${made}/prof.bash RENAME prof
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# Debian's zsh searches site-functions only under /usr/local, and vendor-completions under /usr.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version)
    set(folder vendor-completions)
  endif()
  get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
  get_filename_component(data \"${CMAKE_INSTALL_DATADIR}\" ABSOLUTE BASE_DIR \"\${prefix}\")
  file(INSTALL \"${made}/_prof\" DESTINATION \"\${data}/zsh/\${folder}\")")
