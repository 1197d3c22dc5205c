# The manual pages and the completions are written by a program that is linked with prof's option
# tables and reads prof.h, so they cannot drift from either.
set(PROF_GENERATOR "" CACHE FILEPATH "For a cross build: man/prof-generator of a native build")
if(PROF_GENERATOR)
  set(_generator ${PROF_GENERATOR})
elseif(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "Building without manual pages and completions (set PROF_GENERATOR)")
  return()
else()
  file(GLOB sources CONFIGURE_DEPENDS generator/*.c)
  add_executable(prof-generator ${sources})
  target_link_libraries(prof-generator PRIVATE prof_cli)
  set(_generator prof-generator)
endif()

find_program(SCDOC scdoc NO_CMAKE_FIND_ROOT_PATH)
if(NOT SCDOC)
  message(STATUS "Building without manual pages (Debian and Ubuntu: scdoc)")
endif()

set(_made ${CMAKE_CURRENT_BINARY_DIR}/made)
set(_header ${PROJECT_SOURCE_DIR}/libprof/prof.h)
file(GLOB texts CONFIGURE_DEPENDS *.scd *.bash)
add_custom_command(
  OUTPUT made.stamp
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${_made}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${_made}
  COMMAND ${_generator} ${_header} ${CMAKE_CURRENT_SOURCE_DIR} ${_made}
  COMMAND ${CMAKE_COMMAND} -DSCDOC=${SCDOC} -DFOLDER=${_made} -P
          ${CMAKE_CURRENT_SOURCE_DIR}/Typeset.cmake
  COMMAND ${CMAKE_COMMAND} -E touch made.stamp
  DEPENDS ${_generator} ${_header} ${texts} Typeset.cmake
  COMMENT "Writing the manual pages and completions"
  VERBATIM)
add_custom_target(manual ALL DEPENDS made.stamp COMMENT "Making the manual")

if(SCDOC)
  install(DIRECTORY ${_made}/man1 ${_made}/man3 TYPE MAN)
endif()
install(FILES ${_made}/prof.bash RENAME prof
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
configure_file(InstallZsh.cmake.in InstallZsh.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/InstallZsh.cmake)
