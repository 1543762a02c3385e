file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
sardonyx_component(runtime
    SOURCES ${sources}
    USES cpu_provider)

set_source_files_properties(environment.cc PROPERTIES COMPILE_DEFINITIONS SARDONYX_VERSION="${PROJECT_VERSION}")
