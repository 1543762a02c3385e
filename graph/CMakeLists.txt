# The generated code is a target of its own, so that our warnings and linters do not apply to it.
add_library(sardonyx_proto STATIC onnx/format.proto)
protobuf_generate(TARGET sardonyx_proto)
target_include_directories(sardonyx_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sardonyx_proto PUBLIC protobuf::libprotobuf-lite)

sardonyx_component(graph
    FOLDERS .
    USES core
    LIBRARIES sardonyx_proto)
