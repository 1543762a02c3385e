# The generated code is a target of its own, so that our warnings and linters do not apply to it.
add_library(sardonyx_proto STATIC onnx/format.proto)
protobuf_generate(TARGET sardonyx_proto)
target_include_directories(sardonyx_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sardonyx_proto PUBLIC protobuf::libprotobuf-lite)

sardonyx_component(graph
    SOURCES
        attributes.cc
        builder.cc
        dim.cc
        facts.cc
        graph.cc
        inference.cc
        printer.cc
        verifier.cc
        onnx/external_data.cc
        onnx/importer.cc
        onnx/node_order.cc
        onnx/normalize_attention.cc
        onnx/normalize_einsum.cc
        onnx/normalize_layers.cc
        onnx/normalize_math.cc
        onnx/normalize_tensors.cc
        onnx/normalizer.cc
        onnx/operator_support.cc
        onnx/reader.cc
        onnx/tensor_codec.cc
        onnx/wire_format.cc
        ops/assembling.cc
        ops/axes.cc
        ops/elementwise.cc
        ops/indexing.cc
        ops/normalizations.cc
        ops/products.cc
        ops/reductions.cc
        ops/registry.cc
        ops/reshaping.cc
        ops/shapes.cc
        ops/slicing.cc
        ops/windows.cc
    USES core
    LIBRARIES sardonyx_proto)
