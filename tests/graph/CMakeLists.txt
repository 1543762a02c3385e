sardonyx_test(graph_tests
    SOURCES
        dim_test.cc
        graph_test.cc
        operator_table_test.cc
        parameters_test.cc
        rewrite_test.cc
        shapes_test.cc)
