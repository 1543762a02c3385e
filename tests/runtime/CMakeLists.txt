sardonyx_test(runtime_tests
    SOURCES
        allocation_counter.cc
        allocation_test.cc
        planning_test.cc
        session_test.cc)
target_link_options(runtime_tests PRIVATE LINKER:--wrap=malloc,--wrap=mmap)
