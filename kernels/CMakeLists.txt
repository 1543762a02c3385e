file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
sardonyx_component(kernels
    SOURCES ${sources}
    USES core
    LIBRARIES Eigen3::Eigen hwy::hwy re2::re2 ${CMAKE_DL_LIBS})

file(GLOB codec_sources CONFIGURE_DEPENDS cpu/image/*.cc)
set_source_files_properties(${codec_sources} PROPERTIES INCLUDE_DIRECTORIES "${SARDONYX_CODEC_INCLUDE_DIRS}")

target_compile_definitions(sardonyx_kernels PRIVATE
    EIGEN_DONT_PARALLELIZE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# Results must not depend on where the compiler chooses to fuse a multiplication with an addition.
target_compile_options(sardonyx_kernels PRIVATE -ffp-contract=off -fno-math-errno)
