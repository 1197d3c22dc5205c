prof_folder(prof_symbols m ${CMAKE_DL_LIBS})

option(PROF_DISASSEMBLERS "Use Zydis and Capstone in prof annotate, where they are found" ON)
if(PROF_DISASSEMBLERS)
  prof_dependency(Zydis Zydis/Disassembler.h libzydis-dev OPTIONAL)
  prof_dependency(capstone capstone/capstone.h libcapstone-dev OPTIONAL)
endif()
if(TARGET dependency::Zydis)
  target_link_libraries(prof_report PRIVATE dependency::Zydis)
  set_property(SOURCE disassemble.c APPEND PROPERTY COMPILE_DEFINITIONS HAVE_ZYDIS)
endif()
# Capstone is loaded on demand: its relocations would slow the start of every command.
if(TARGET dependency::capstone)
  target_include_directories(prof_report SYSTEM PRIVATE ${capstone_INCLUDE_DIR})
  set_property(SOURCE disassemble.c APPEND PROPERTY COMPILE_DEFINITIONS HAVE_CAPSTONE)
endif()

# The compiler's dependency lists do not name the files that EMBED_FILE takes in.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS web/*)
file(GLOB_RECURSE sources *.c)
set_source_files_properties(${sources} PROPERTIES OBJECT_DEPENDS "${embedded}")
