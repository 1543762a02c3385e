sardonyx_component(kernels
    FOLDERS cpu
    USES core
    LIBRARIES Eigen3::Eigen hwy::hwy re2::re2 utf8proc::utf8proc ${CMAKE_DL_LIBS})

file(GLOB codec_sources CONFIGURE_DEPENDS cpu/image/*.cc)
set_source_files_properties(${codec_sources} PROPERTIES INCLUDE_DIRECTORIES "${SARDONYX_CODEC_INCLUDE_DIRS}")

target_compile_definitions(sardonyx_kernels PRIVATE
    EIGEN_DONT_PARALLELIZE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# Results must not depend on where the compiler chooses to fuse a multiplication with an addition.
target_compile_options(sardonyx_kernels PRIVATE -ffp-contract=off -fno-math-errno)

# Nothing reads the floating-point flags, and a loop that chooses between results vectorises only if they may be set.
file(GLOB plain_loop_sources CONFIGURE_DEPENDS cpu/elementwise/*.cc cpu/reduce/*.cc)
set_property(SOURCE ${plain_loop_sources} APPEND PROPERTY COMPILE_FLAGS -fno-trapping-math)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    # Highway marks its NEON functions "+crypto", and GCC inlines them only into others so marked, which the standard
    # containers are not. The kernels use none of those instructions.
    file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS cpu/*_kernels.cc)
    set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS -march=armv8-a+crypto)
endif()

if(SARDONYX_SANITIZERS MATCHES fuzzer)
    # With every check, Clang takes many minutes over these unrolled tiles. Their addresses are still checked.
    set_source_files_properties(cpu/quantized/simd/block_kernels.cc cpu/quantized/simd/integer_kernels.cc
        cpu/simd/vector_kernels.cc
        PROPERTIES COMPILE_OPTIONS -fno-sanitize=undefined,fuzzer-no-link)
endif()
