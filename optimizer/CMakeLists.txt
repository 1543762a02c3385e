file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
sardonyx_component(optimizer
    SOURCES ${sources}
    USES graph)
