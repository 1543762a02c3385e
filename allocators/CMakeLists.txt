sardonyx_component(allocators
    SOURCES
        arena.cc
        offset_planner.cc
        weight_store.cc
    USES core)
