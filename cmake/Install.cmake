# What `cmake --install` puts in place: the library, shared and static, its headers, onnx_run, and the files for
# find_package(Sardonyx) and pkg-config. Providers install themselves.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# A release in which one of the API's structs grows needs another soname.
set_target_properties(sardonyx PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
install(TARGETS sardonyx EXPORT Sardonyx INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/sardonyx TYPE INCLUDE)

# It is given the components' objects and not the components, so that its package names none of our own targets.
add_library(sardonyx_static STATIC $<TARGET_OBJECTS:sardonyx_proto> $<TARGET_OBJECTS:sardonyx_build_identity>)
add_library(Sardonyx::static ALIAS sardonyx_static)
foreach(component IN LISTS components)
    target_sources(sardonyx_static PRIVATE $<TARGET_OBJECTS:${component}>)
endforeach()
target_include_directories(sardonyx_static INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(sardonyx_static INTERFACE cxx_std_20)
target_link_libraries(sardonyx_static
    PRIVATE fmt::fmt hwy::hwy protobuf::libprotobuf-lite re2::re2 Threads::Threads utf8proc::utf8proc
        ${CMAKE_DL_LIBS})
set_target_properties(sardonyx_static PROPERTIES OUTPUT_NAME sardonyx EXPORT_NAME static)
install(TARGETS sardonyx_static EXPORT SardonyxStatic INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

if(SARDONYX_BUILD_TOOLS)
    file(RELATIVE_PATH path_to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(onnx_run PROPERTIES INSTALL_RPATH $ORIGIN/${path_to_library})
    install(TARGETS onnx_run)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Sardonyx)
set(version_file ${PROJECT_BINARY_DIR}/SardonyxConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion)
install(EXPORT Sardonyx NAMESPACE Sardonyx:: FILE SardonyxShared.cmake DESTINATION ${package_folder})
install(EXPORT SardonyxStatic NAMESPACE Sardonyx:: DESTINATION ${package_folder})
install(FILES ${version_file} cmake/SardonyxConfig.cmake cmake/Re2.cmake cmake/Utf8proc.cmake
    DESTINATION ${package_folder})

# Paths start from the file's own folder, so that the prefix can be chosen late and moved.
file(RELATIVE_PATH path_to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sardonyx.pc.in sardonyx.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/sardonyx.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
