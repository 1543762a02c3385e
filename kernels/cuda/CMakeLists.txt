file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc *.cu)
add_library(sardonyx_cuda_kernels STATIC ${sources})
target_include_directories(sardonyx_cuda_kernels PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sardonyx_cuda_kernels PUBLIC sardonyx_settings fmt::fmt CUDA::cudart CUDA::cublasLt CUDA::cudnn)
target_compile_options(sardonyx_cuda_kernels PRIVATE
    $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O2>
    $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>
    $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${SARDONYX_WARNINGS_AS_ERRORS}>>:--Werror=all-warnings>)
