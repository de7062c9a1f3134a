# What find_package(profattach) reads.
include("${CMAKE_CURRENT_LIST_DIR}/profattach-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ProfattachGen.cmake")
