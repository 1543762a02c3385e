add_executable(machine_limits
    machine_limits.cc
    ${PROJECT_SOURCE_DIR}/core/platform/virtual_memory.cc
    ${PROJECT_SOURCE_DIR}/tools/onnx_run/profile/machine_limits.cc)
target_include_directories(machine_limits PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(machine_limits PRIVATE sardonyx_settings fmt::fmt Threads::Threads)
# The limits are the machine's, whatever the build type, and the peak needs each multiply fused with its add.
target_compile_options(machine_limits PRIVATE -O2 -ffp-contract=fast)

add_executable(step_profile step_profile.cc)
target_link_libraries(step_profile PRIVATE sardonyx_internals)

add_executable(generation_overhead generation_overhead.cc)
target_link_libraries(generation_overhead PRIVATE sardonyx_internals)

add_subdirectory(kernels)
