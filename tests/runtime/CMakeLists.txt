sardonyx_test(runtime_tests
    SOURCES
        allocation_test.cc
        batcher_test.cc
        deferred_device.cc
        device_test.cc
        fault_test.cc
        generator_test.cc
        lifetime_test.cc
        memory_test.cc
        options_test.cc
        planning_test.cc
        running_test.cc
        scheduling_test.cc
        sequence_growth_test.cc
        session_test.cc
        thread_gate.cc
    LIBRARIES allocation_gate ${CMAKE_DL_LIBS})
