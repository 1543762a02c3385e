sardonyx_component(runtime
    FOLDERS .
    USES cpu_provider
    LIBRARIES sardonyx_build_identity nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

set_source_files_properties(session/environment.cc
    PROPERTIES COMPILE_DEFINITIONS SARDONYX_VERSION="${PROJECT_VERSION}")
set_source_files_properties(placement/nvidia_packages.cc
    PROPERTIES COMPILE_DEFINITIONS SARDONYX_CUDA_MAJOR=$<IF:$<BOOL:${SARDONYX_HAS_CUDA}>,${CUDAToolkit_VERSION_MAJOR},0>)
