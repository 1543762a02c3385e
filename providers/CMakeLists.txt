sardonyx_component(providers SOURCES weight_packer.cc USES allocators optimizer)

sardonyx_component(cpu_provider
    SOURCES
        cpu/bind_elementwise.cc
        cpu/bind_movement.cc
        cpu/bind_normalizations.cc
        cpu/bind_products.cc
        cpu/bind_reductions.cc
        cpu/cpu_provider.cc
        cpu/fused_product.cc
        cpu/unary_functions.cc
    USES kernels providers)
