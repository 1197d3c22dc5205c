prof_package(capstone libcapstone-dev)
prof_folder(prof_ingest dependency::Zydis m ${CMAKE_DL_LIBS})
# Capstone is loaded on demand: its relocations would slow the start of every command.
target_include_directories(prof_analysis SYSTEM PRIVATE ${capstone_INCLUDE_DIRS})
