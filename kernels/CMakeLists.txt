sardonyx_component(kernels
    SOURCES
        cpu/assembly.cc
        cpu/attention.cc
        cpu/axis_scans.cc
        cpu/blending.cc
        cpu/block_quantized_matmul.cc
        cpu/block_weights.cc
        cpu/blockwise.cc
        cpu/box_suppression.cc
        cpu/byte_convolution.cc
        cpu/byte_weights.cc
        cpu/cached_attention.cc
        cpu/channel_normalization.cc
        cpu/clipped_convolution.cc
        cpu/convolution.cc
        cpu/copy.cc
        cpu/depthwise.cc
        cpu/determinant.cc
        cpu/digit_packing.cc
        cpu/element_reader.cc
        cpu/elementwise.cc
        cpu/expanded_depthwise.cc
        cpu/gate_activation.cc
        cpu/generic_products.cc
        cpu/grouped_matmul.cc
        cpu/gguf/blocks.cc
        cpu/gguf/lattice_formats.cc
        cpu/indexing.cc
        cpu/inner_products.cc
        cpu/integer_convolution.cc
        cpu/integer_matmul.cc
        cpu/integer_product.cc
        cpu/interpolation.cc
        cpu/key_value_cache.cc
        cpu/linear_attention.cc
        cpu/matmul.cc
        cpu/matrix_vector_product.cc
        cpu/narrow_formats.cc
        cpu/normalization.cc
        cpu/number_streams.cc
        cpu/number_text.cc
        cpu/one_hot.cc
        cpu/output_blocks.cc
        cpu/packed_block_matmul.cc
        cpu/packing.cc
        cpu/pixel_group_normalization.cc
        cpu/planar_convolution.cc
        cpu/point_sampling.cc
        cpu/pooling.cc
        cpu/pooling_indices.cc
        cpu/position_mask.cc
        cpu/product.cc
        cpu/quantization.cc
        cpu/random_numbers.cc
        cpu/range.cc
        cpu/recurrence.cc
        cpu/reduction.cc
        cpu/region_pooling.cc
        cpu/resize.cc
        cpu/resize_tables.cc
        cpu/rotary_embedding.cc
        cpu/row_chain.cc
        cpu/row_functions.cc
        cpu/scattered_means.cc
        cpu/scattering.cc
        cpu/sequence_reversal.cc
        cpu/sliding_walk.cc
        cpu/small_group_convolution.cc
        cpu/strided.cc
        cpu/tensor_parts.cc
        cpu/tiled_attention.cc
        cpu/top_k.cc
        cpu/transposed_convolution.cc
        cpu/transposed_walk.cc
        cpu/triangle.cc
        cpu/true_elements.cc
        cpu/unique.cc
        cpu/visible_attention.cc
        cpu/window_walk.cc
        cpu/winograd.cc
        cpu/winograd_weights.cc
        cpu/image/bmp.cc
        cpu/image/codec_library.cc
        cpu/image/gif.cc
        cpu/image/image_decoder.cc
        cpu/image/jpeg.cc
        cpu/image/jpeg2000.cc
        cpu/image/orientation.cc
        cpu/image/png.cc
        cpu/image/pnm.cc
        cpu/image/tiff.cc
        cpu/image/webp.cc
        cpu/ml/key_index.cc
        cpu/ml/support_vectors.cc
        cpu/ml/tree_ensemble.cc
        cpu/signal/fft.cc
        cpu/signal/fourier.cc
        cpu/signal/weights.cc
        cpu/simd/fold_kernels.cc
        cpu/simd/integer_kernels.cc
        cpu/simd/quantized_kernels.cc
        cpu/simd/vector_kernels.cc
        cpu/text/letter_case.cc
        cpu/text/murmur_hash.cc
        cpu/text/ngram_counter.cc
        cpu/text/pattern.cc
        cpu/text/splitting.cc
        cpu/text/string_codes.cc
        cpu/text/utf8.cc
    USES core
    LIBRARIES Eigen3::Eigen hwy::hwy re2::re2 ${CMAKE_DL_LIBS})

file(GLOB codec_sources CONFIGURE_DEPENDS cpu/image/*.cc)
set_source_files_properties(${codec_sources} PROPERTIES INCLUDE_DIRECTORIES "${SARDONYX_CODEC_INCLUDE_DIRS}")

target_compile_definitions(sardonyx_kernels PRIVATE
    EIGEN_DONT_PARALLELIZE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# Results must not depend on where the compiler chooses to fuse a multiplication with an addition.
target_compile_options(sardonyx_kernels PRIVATE -ffp-contract=off -fno-math-errno)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    # Highway marks its NEON functions "+crypto", and GCC inlines them only into others so marked, which the standard
    # containers are not. The kernels use none of those instructions.
    file(GLOB simd_sources CONFIGURE_DEPENDS cpu/simd/*.cc)
    set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS -march=armv8-a+crypto)
endif()

if(SARDONYX_SANITIZERS MATCHES fuzzer)
    # With every check, Clang takes many minutes over these unrolled tiles. Their addresses are still checked.
    set_source_files_properties(cpu/simd/integer_kernels.cc cpu/simd/vector_kernels.cc
        PROPERTIES COMPILE_OPTIONS -fno-sanitize=undefined,fuzzer-no-link)
endif()
