sardonyx_component(runtime
    SOURCES
        control_flow.cc
        engine.cc
        environment.cc
        evaluation.cc
        executor.cc
        model_interface.cc
        plan_cache.cc
        planner.cc
        program.cc
        segments.cc
        session.cc
        session_options.cc
        value_files.cc
    USES cpu_provider)

set_source_files_properties(environment.cc PROPERTIES COMPILE_DEFINITIONS SARDONYX_VERSION="${PROJECT_VERSION}")
