prof_folder(prof_record prof_report)

file(GLOB commands RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/commands CONFIGURE_DEPENDS commands/*.c)
list(TRANSFORM commands REPLACE "(.*)\\.c" "COMMAND(\\1)\n")
string(CONCAT command_list ${commands})
configure_file(command_list.h.in command_list.h)
target_include_directories(prof_cli PUBLIC ${CMAKE_CURRENT_BINARY_DIR})

add_executable(prof main.c)
target_link_libraries(prof PRIVATE prof_cli)
set_target_properties(prof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
