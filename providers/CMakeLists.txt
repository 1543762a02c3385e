file(GLOB interface_sources CONFIGURE_DEPENDS *.cc)
sardonyx_component(providers SOURCES ${interface_sources} USES allocators optimizer)

sardonyx_component(cpu_provider
    FOLDERS cpu
    USES kernels providers)

# Where ./dev keeps the libraries that Debian does not package.
if("$ENV{XDG_CACHE_HOME}" STREQUAL "")
    set(SARDONYX_USER_CACHE $ENV{HOME}/.cache/sardonyx)
else()
    set(SARDONYX_USER_CACHE $ENV{XDG_CACHE_HOME}/sardonyx)
endif()
add_subdirectory(dnnl)
add_subdirectory(openvino)
