find_package(dnnl 3.13 CONFIG QUIET HINTS ${SARDONYX_USER_CACHE}/onednn)
if(NOT dnnl_FOUND OR NOT DNNL_CPU_RUNTIME STREQUAL "THREADPOOL")
    message(STATUS "The dnnl provider is left out: it needs the threadpool build of oneDNN 3.13, which ./dev fetches")
    return()
endif()

sardonyx_provider(dnnl LIBRARIES DNNL::dnnl)

# Once installed, it still finds oneDNN where the build did.
set_target_properties(sardonyx_dnnl PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
