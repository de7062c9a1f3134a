cmake_minimum_required(VERSION 3.20)
project(launcher C)

find_package(profattach 1.0 REQUIRED)
add_executable(launcher launcher.c)
target_link_libraries(launcher PRIVATE profattach::profattach)
