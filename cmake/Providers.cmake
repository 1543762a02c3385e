# Providers share C++ types with the main library, so each checks at load that it was built from the same headers.
file(GLOB_RECURSE shared_headers CONFIGURE_DEPENDS allocators/*.h core/*.h graph/ops/*.h include/*.h kernels/common/*.h)
file(GLOB interface_headers CONFIGURE_DEPENDS graph/*.h optimizer/grouping.h optimizer/target.h providers/*.h)
list(APPEND shared_headers ${interface_headers})
set(identity_source ${PROJECT_BINARY_DIR}/build_identity.cc)
set(identity_script ${CMAKE_CURRENT_LIST_DIR}/WriteBuildIdentity.cmake)
add_custom_command(OUTPUT ${identity_source}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${identity_source} "-DHEADERS=${shared_headers}"
        -DTOOLCHAIN=${PROJECT_VERSION}-${CMAKE_CXX_COMPILER_ID}-${CMAKE_CXX_COMPILER_VERSION} -P ${identity_script}
    DEPENDS ${shared_headers} ${identity_script}
    VERBATIM)
add_library(sardonyx_build_identity STATIC ${identity_source})
set_target_properties(sardonyx_build_identity PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# Builds every provider whose dependency was found.
add_custom_target(sardonyx_plugins)

# sardonyx_provider(NAME [LIBRARIES third-party...])
#
# The calling folder's sources as the object library sardonyx_NAME_objects, and libsardonyx_NAME.so, which the main
# library loads on request.
function(sardonyx_provider name)
    cmake_parse_arguments(PARSE_ARGV 1 provider "" "" "LIBRARIES")
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
    set(objects sardonyx_${name}_objects)
    add_library(${objects} OBJECT ${sources})
    target_include_directories(${objects} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(${objects} PUBLIC sardonyx_settings fmt::fmt ${provider_LIBRARIES})
    target_compile_options(${objects} PRIVATE $<$<CONFIG:Release>:-O2>)

    set(export_list ${PROJECT_SOURCE_DIR}/cmake/provider_exports.map)
    add_library(sardonyx_${name} MODULE)
    target_link_libraries(sardonyx_${name} PRIVATE ${objects} sardonyx sardonyx_build_identity)
    target_link_options(sardonyx_${name} PRIVATE LINKER:--no-undefined LINKER:--version-script=${export_list})
    set_target_properties(sardonyx_${name} PROPERTIES LINK_DEPENDS ${export_list} INSTALL_RPATH $ORIGIN)
    add_dependencies(sardonyx_plugins sardonyx_${name})

    include(GNUInstallDirs)
    if(SKBUILD)
        install(TARGETS sardonyx_${name} LIBRARY DESTINATION sardonyx)
    else()
        install(TARGETS sardonyx_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
    endif()
endfunction()
