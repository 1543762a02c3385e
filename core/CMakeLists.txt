file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
sardonyx_component(core
    SOURCES ${sources}
    LIBRARIES Eigen3::Eigen Threads::Threads)
