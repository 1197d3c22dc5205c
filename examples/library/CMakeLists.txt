# A project of its own, which builds the examples against an installed prof.
cmake_minimum_required(VERSION 3.18)
project(prof_examples C)

find_package(prof 0.1 REQUIRED)
find_package(Threads REQUIRED)
foreach(name thread slots inherited cpus processes)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE prof::prof Threads::Threads)
endforeach()

add_executable(thread_static thread.c)
target_link_libraries(thread_static PRIVATE prof::static)
