# What `cmake --install` puts in place: the library, its headers, onnx_run and the files for find_package(Sardonyx).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set_target_properties(sardonyx PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
install(TARGETS sardonyx EXPORT Sardonyx INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/sardonyx TYPE INCLUDE)

if(SARDONYX_BUILD_TOOLS)
    file(RELATIVE_PATH path_to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(onnx_run PROPERTIES INSTALL_RPATH $ORIGIN/${path_to_library})
    install(TARGETS onnx_run)
endif()

# The public headers need no other package, so the exported target is the whole configuration.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Sardonyx)
set(version_file ${PROJECT_BINARY_DIR}/SardonyxConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion)
install(EXPORT Sardonyx NAMESPACE Sardonyx:: FILE SardonyxConfig.cmake DESTINATION ${package_folder})
install(FILES ${version_file} DESTINATION ${package_folder})
