sardonyx_component(kernels
    SOURCES
        cpu/assembly.cc
        cpu/attention.cc
        cpu/axis_scans.cc
        cpu/convolution.cc
        cpu/copy.cc
        cpu/depthwise.cc
        cpu/element_reader.cc
        cpu/elementwise.cc
        cpu/generic_products.cc
        cpu/indexing.cc
        cpu/matmul.cc
        cpu/normalization.cc
        cpu/packing.cc
        cpu/pooling.cc
        cpu/product.cc
        cpu/reduction.cc
        cpu/row_functions.cc
        cpu/simd/vector_kernels.cc
        cpu/strided.cc
        cpu/window_walk.cc
    USES core
    LIBRARIES Eigen3::Eigen hwy::hwy)

target_compile_definitions(sardonyx_kernels PRIVATE
    EIGEN_DONT_PARALLELIZE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# Results must not depend on where the compiler chooses to fuse a multiplication with an addition.
target_compile_options(sardonyx_kernels PRIVATE -ffp-contract=off -fno-math-errno)
