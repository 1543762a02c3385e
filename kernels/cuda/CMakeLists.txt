file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS *.cc)
add_library(sardonyx_cuda_planning OBJECT ${host_sources})
target_include_directories(sardonyx_cuda_planning PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sardonyx_cuda_planning PUBLIC sardonyx_settings fmt::fmt CUDA::cudart CUDA::cublasLt CUDA::cudnn
    ${CMAKE_DL_LIBS})
target_compile_options(sardonyx_cuda_planning PRIVATE $<$<CONFIG:Release>:-O2>)

# The tests compile these once more, for the host.
file(GLOB_RECURSE device_sources CONFIGURE_DEPENDS *.cu)
add_library(sardonyx_cuda_kernels STATIC ${device_sources})
target_link_libraries(sardonyx_cuda_kernels PUBLIC sardonyx_cuda_planning)
# fmt turns its constexpr functions off for nvcc, and still calls them at compile time.
target_compile_definitions(sardonyx_cuda_kernels PRIVATE FMT_USE_CONSTEXPR=1)
target_compile_options(sardonyx_cuda_kernels PRIVATE --expt-relaxed-constexpr
    $<$<BOOL:${SARDONYX_WARNINGS_AS_ERRORS}>:--Werror=all-warnings -Xptxas=--warn-on-spills>)
