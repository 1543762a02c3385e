find_package(CLI11 REQUIRED)

add_executable(onnx_run
    onnx_run/binding.cc
    onnx_run/comparison.cc
    onnx_run/elements.cc
    onnx_run/main.cc
    onnx_run/narrow_float.cc
    onnx_run/random_inputs.cc
    onnx_run/run_command.cc
    onnx_run/summary.cc
    onnx_run/test_command.cc)
target_include_directories(onnx_run PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(onnx_run PRIVATE Sardonyx::sardonyx sardonyx_settings CLI11::CLI11 fmt::fmt)
