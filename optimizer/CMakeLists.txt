sardonyx_component(optimizer
    SOURCES
        optimizer.cc
        pattern.cc
        rewrite.cc
        passes/activation_fusion.cc
        passes/attention_fusion.cc
        passes/common_subexpressions.cc
        passes/constant_folding.cc
        passes/dead_code.cc
        passes/epilogue_fusion.cc
        passes/identities.cc
        passes/layout_propagation.cc
        passes/normalization_fusion.cc
        passes/shape_chains.cc
        passes/type_conversion.cc
        passes/weight_scaling.cc
    USES graph)
