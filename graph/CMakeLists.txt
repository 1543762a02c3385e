# The generated code is a target of its own, so that our warnings and linters do not apply to it.
add_library(sardonyx_proto STATIC onnx/format.proto)
protobuf_generate(TARGET sardonyx_proto)
target_include_directories(sardonyx_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sardonyx_proto PUBLIC protobuf::libprotobuf-lite)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
sardonyx_component(graph
    SOURCES ${sources}
    USES core
    LIBRARIES sardonyx_proto)
sardonyx_families(sardonyx_graph Operator graph/ops/families.h sardonyx ops)
sardonyx_families(sardonyx_graph Normalizer graph/onnx/normalizer.h sardonyx onnx)
