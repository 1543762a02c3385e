# Sardonyx::sardonyx is the shared library, which needs no other package. The component `static` adds Sardonyx::static.
include(${CMAKE_CURRENT_LIST_DIR}/SardonyxShared.cmake)

if("static" IN_LIST Sardonyx_FIND_COMPONENTS)
    include(CMakeFindDependencyMacro)
    find_dependency(Threads)
    find_dependency(fmt)
    find_dependency(hwy)
    find_dependency(Protobuf)
    include(${CMAKE_CURRENT_LIST_DIR}/Re2.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/Utf8proc.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/SardonyxStatic.cmake)
endif()
