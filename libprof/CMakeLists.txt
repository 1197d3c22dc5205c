prof_folder(prof_events)
target_include_directories(prof_libprof PUBLIC ${PROJECT_SOURCE_DIR}/libprof)

# Both libraries are made of one object that holds all they need of events/ and base/, with only
# prof_* left global. So the static one cannot clash with a program's names either. objcopy cannot
# do that to objects that are meant for link-time optimisation.
set(_parts prof_libprof prof_events prof_base)
set_target_properties(${_parts} PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_target_properties(prof_events prof_base PROPERTIES C_VISIBILITY_PRESET hidden)
foreach(part ${_parts})
  target_compile_options(${part} PRIVATE -fno-lto)
endforeach()
set(_object ${CMAKE_CURRENT_BINARY_DIR}/prof.o)
add_custom_command(
  OUTPUT ${_object}
  COMMAND ${CMAKE_LINKER} -r -o whole.o --whole-archive $<TARGET_FILE:prof_libprof>
          --no-whole-archive
          $<TARGET_FILE:prof_events> $<TARGET_FILE:prof_base>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=prof_* whole.o ${_object}
  DEPENDS ${_parts}
  COMMENT "Joining the objects of libprof"
  VERBATIM)
add_custom_target(libprof_object DEPENDS ${_object} COMMENT "Making the object of libprof")

prof_dependency(pfm perfmon/pfmlib.h libpfm4-dev)
foreach(kind SHARED STATIC)
  string(TOLOWER libprof_${kind} target)
  add_library(${target} ${kind} ${_object})
  add_dependencies(${target} libprof_object)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME prof LINKER_LANGUAGE C
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/libprof>)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:dependency::pfm> -pthread)
endforeach()

# The soname's number changes only if the interface breaks, whatever the project's version.
set(_map ${CMAKE_CURRENT_SOURCE_DIR}/prof.map)
set_target_properties(libprof_shared PROPERTIES EXPORT_NAME prof LINK_DEPENDS ${_map}
                      SOVERSION 1 VERSION 1.${PROJECT_VERSION})
target_link_options(libprof_shared PRIVATE LINKER:--version-script=${_map} LINKER:--as-needed
                    LINKER:-Bsymbolic LINKER:-z,now)
set_target_properties(libprof_static PROPERTIES EXPORT_NAME static)
target_link_libraries(libprof_static INTERFACE $<INSTALL_INTERFACE:prof::pfm>)
