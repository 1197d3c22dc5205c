prof_folder(prof_ingest)

# The library that a command preloads for calls:FUNCTION is built into prof, and needs no other.
add_library(pause MODULE target/pause/main.c)
target_include_directories(pause PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(pause PRIVATE -ffreestanding -fno-sanitize=all -fno-stack-protector)
target_link_options(pause PRIVATE -nostdlib -fno-sanitize=all -s LINKER:-z,initfirst)
add_dependencies(prof_record pause)
set(_pause_file ${CMAKE_CURRENT_BINARY_DIR}/libpause.so)
set_source_files_properties(
  target/load_pause.c PROPERTIES OBJECT_DEPENDS ${_pause_file}
                                 COMPILE_DEFINITIONS PAUSE_LIBRARY="${_pause_file}")

# Checks the unwinder at every instruction of a program. The guest's build has it on request.
add_executable(stepper ${PROJECT_SOURCE_DIR}/tests/tools/stepper.c)
target_link_libraries(stepper PRIVATE prof_record)
if(NOT BUILD_TESTING)
  set_target_properties(stepper PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
