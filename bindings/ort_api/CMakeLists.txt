# ONNX Runtime's C API. Both the drop-in and the main library, for custom operators, load it when they first need it.
file(GLOB sources CONFIGURE_DEPENDS *.cc custom_operators/*.cc)
add_library(sardonyx_ort MODULE ${sources})
target_include_directories(sardonyx_ort PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sardonyx_ort PRIVATE Sardonyx::sardonyx sardonyx_settings ${CMAKE_DL_LIBS})
target_compile_options(sardonyx_ort PRIVATE $<$<CONFIG:Release>:-Os>)
target_link_options(sardonyx_ort
    PRIVATE LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(sardonyx_ort PROPERTIES INSTALL_RPATH $ORIGIN)

# The drop-in has a folder of its own, so that only a program which is sent there finds it. In a wheel, that is where
# onnxruntime-genai looks.
include(GNUInstallDirs)
if(SKBUILD)
    set(home sardonyx)
    set(folder _drop_in/onnxruntime/capi)
    set(links NAMELINK_SKIP)
else()
    set(home ${CMAKE_INSTALL_LIBDIR})
    set(folder sardonyx-ort)
endif()
file(RELATIVE_PATH way_home /base/${folder} /base/libsardonyx_ort.so)
set_source_files_properties(custom_operators/library.cc
    PROPERTIES COMPILE_DEFINITIONS SARDONYX_DROP_IN="${folder}/libonnxruntime.so.1")

add_library(sardonyx_drop_in SHARED drop_in/forwarding.cc)
add_dependencies(sardonyx_drop_in sardonyx_ort)
target_include_directories(sardonyx_drop_in PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(sardonyx_drop_in PRIVATE SARDONYX_IMPLEMENTATION="${way_home}")
target_compile_options(sardonyx_drop_in PRIVATE -fno-exceptions -fno-threadsafe-statics)
target_link_libraries(sardonyx_drop_in PRIVATE sardonyx_settings ${CMAKE_DL_LIBS})

# A client asks for the version tag of the release that it was linked against. An unversioned symbol satisfies any tag
# that the library knows.
file(STRINGS slot_names.h newest REGEX "kNewestApiVersion = ")
string(REGEX MATCH "= ([0-9]+)" newest "${newest}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS slot_names.h)
set(export_list ${CMAKE_CURRENT_BINARY_DIR}/version_tags.map)
set(version_tags "SARDONYX_ORT { local: _Z*; };\n")
foreach(minor RANGE 0 ${CMAKE_MATCH_1})
    foreach(patch RANGE 0 9)
        string(APPEND version_tags "VERS_1.${minor}.${patch} {};\n")
    endforeach()
endforeach()
file(CONFIGURE OUTPUT ${export_list} CONTENT "${version_tags}")
target_link_options(sardonyx_drop_in PRIVATE LINKER:--no-undefined,--as-needed LINKER:--version-script=${export_list})
set_target_properties(sardonyx_drop_in PROPERTIES
    OUTPUT_NAME onnxruntime
    SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${folder}
    LINK_DEPENDS ${export_list})

install(TARGETS sardonyx_ort LIBRARY DESTINATION ${home})
install(TARGETS sardonyx_drop_in LIBRARY DESTINATION ${home}/${folder} ${links})
