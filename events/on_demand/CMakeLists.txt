add_library(prof_pfm_on_demand STATIC pfm.c)
target_include_directories(prof_pfm_on_demand PRIVATE ${PROJECT_SOURCE_DIR} ${pfm_INCLUDE_DIR})
target_link_libraries(prof_pfm_on_demand PRIVATE ${CMAKE_DL_LIBS})
