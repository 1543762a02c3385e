# A drop-in for ONNX Runtime's library. It has a folder of its own, so that only a program which is sent there finds it.
set(folder sardonyx-ort)

add_library(sardonyx_ort SHARED
    api_base.cc
    device_allocator.cc
    environments.cc
    memory.cc
    providers.cc
    runs.cc
    session_options.cc
    sessions.cc
    status.cc
    string_tensors.cc
    table.cc
    type_info.cc
    values.cc)
target_include_directories(sardonyx_ort PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sardonyx_ort PRIVATE Sardonyx::sardonyx sardonyx_settings ${CMAKE_DL_LIBS})
target_compile_options(sardonyx_ort PRIVATE $<$<CONFIG:Release>:-Os>)

# A client asks for the version tag of the release that it was linked against. An unversioned symbol satisfies any tag
# that the library knows.
set(export_list ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
set(version_tags "SARDONYX_ORT { local: _Z*; };\n")
foreach(minor RANGE 10 26)
    foreach(patch RANGE 0 5)
        string(APPEND version_tags "VERS_1.${minor}.${patch} {};\n")
    endforeach()
endforeach()
file(CONFIGURE OUTPUT ${export_list} CONTENT "${version_tags}")
target_link_options(sardonyx_ort PRIVATE LINKER:--no-undefined LINKER:--version-script=${export_list})

set_target_properties(sardonyx_ort PROPERTIES
    OUTPUT_NAME onnxruntime
    SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${folder}
    LINK_DEPENDS ${export_list}
    INSTALL_RPATH $ORIGIN/..)

if(SKBUILD)
    # Where onnxruntime-genai looks for it, once the drop-in for the package is on the module path.
    set_target_properties(sardonyx_ort PROPERTIES INSTALL_RPATH $ORIGIN/../../..)
    install(TARGETS sardonyx_ort LIBRARY DESTINATION sardonyx/_drop_in/onnxruntime/capi NAMELINK_SKIP)
else()
    include(GNUInstallDirs)
    install(TARGETS sardonyx_ort LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder})
endif()
