sardonyx_component(runtime
    SOURCES
        binder.cc
        call.cc
        config_entries.cc
        control_flow.cc
        custom_libraries/context.cc
        custom_libraries/exported_symbols.cc
        custom_libraries/library.cc
        delivery.cc
        device_context.cc
        engine.cc
        diagnostics.cc
        environment.cc
        evaluation.cc
        executor.cc
        file_report.cc
        io_binding.cc
        large_plans.cc
        memory_pattern.cc
        model_interface.cc
        placement.cc
        plan_draft.cc
        plan_writer.cc
        planner.cc
        profiler.cc
        program.cc
        provider_loader.cc
        provider_set.cc
        run_options.cc
        schedule.cc
        segments.cc
        sequence_forecast.cc
        session.cc
        session_options.cc
        shape_forecast.cc
        task_board.cc
        tensor_transfer.cc
        thread_counts.cc
        truth_values.cc
        value_files.cc
        weight_memories.cc
    USES cpu_provider
    LIBRARIES sardonyx_build_identity nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

set_source_files_properties(environment.cc PROPERTIES COMPILE_DEFINITIONS SARDONYX_VERSION="${PROJECT_VERSION}")
