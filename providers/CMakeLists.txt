sardonyx_component(providers SOURCES weight_packer.cc USES allocators optimizer)

sardonyx_component(cpu_provider
    SOURCES
        cpu/bind_attention.cc
        cpu/bind_channel_normalizations.cc
        cpu/bind_conversions.cc
        cpu/bind_custom.cc
        cpu/bind_decoding.cc
        cpu/bind_elementwise.cc
        cpu/bind_grouped_products.cc
        cpu/bind_image_decoding.cc
        cpu/bind_movement.cc
        cpu/bind_normalizations.cc
        cpu/bind_ordering.cc
        cpu/bind_packed_products.cc
        cpu/bind_packing.cc
        cpu/bind_products.cc
        cpu/bind_quantization.cc
        cpu/bind_quantized_products.cc
        cpu/bind_random.cc
        cpu/bind_recurrence.cc
        cpu/bind_reductions.cc
        cpu/bind_resampling.cc
        cpu/bind_scattering.cc
        cpu/bind_sequences.cc
        cpu/bind_signal.cc
        cpu/bind_text.cc
        cpu/bind_tf_idf.cc
        cpu/bind_windows.cc
        cpu/cpu_provider.cc
        cpu/fused_product.cc
        cpu/unary_functions.cc
        cpu/ml/bind_lookups.cc
        cpu/ml/bind_maps.cc
        cpu/ml/bind_predictors.cc
    USES kernels providers)

# Where ./dev keeps the libraries that Debian does not package.
if("$ENV{XDG_CACHE_HOME}" STREQUAL "")
    set(SARDONYX_USER_CACHE $ENV{HOME}/.cache/sardonyx)
else()
    set(SARDONYX_USER_CACHE $ENV{XDG_CACHE_HOME}/sardonyx)
endif()
add_subdirectory(dnnl)
add_subdirectory(openvino)
