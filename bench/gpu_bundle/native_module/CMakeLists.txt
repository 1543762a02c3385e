# Builds the Python module alone for another interpreter, against a main library that is built already.
cmake_minimum_required(VERSION 3.25)
project(SardonyxNativeModule LANGUAGES CXX)

set(SARDONYX_LIBRARY "" CACHE FILEPATH "The libsardonyx.so of this source tree")
cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../..)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
include(${root}/cmake/Components.cmake)

add_library(Sardonyx::sardonyx SHARED IMPORTED)
set_target_properties(Sardonyx::sardonyx PROPERTIES
    IMPORTED_LOCATION ${SARDONYX_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES "${root};${root}/include")
add_subdirectory(${root}/bindings/python bindings)
