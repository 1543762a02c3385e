find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
find_path(MINIZIP_INCLUDE_DIR minizip/unzip.h REQUIRED)
# The archive is small, and saves the program's users a package.
find_library(MINIZIP_LIBRARY NAMES libminizip.a minizip REQUIRED)

# All but `main`, so that the readers of input files can be fuzzed.
add_library(onnx_run_objects OBJECT
    onnx_run/bench/decoder_workload.cc
    onnx_run/bench/measurement.cc
    onnx_run/bench/tuning.cc
    onnx_run/command_line.cc
    onnx_run/diff/divergence.cc
    onnx_run/inputs/matching.cc
    onnx_run/inputs/cells.cc
    onnx_run/inputs/csv_rows.cc
    onnx_run/inputs/data_sets.cc
    onnx_run/inputs/image_file.cc
    onnx_run/inputs/input_flags.cc
    onnx_run/inputs/json_file.cc
    onnx_run/inputs/name_index.cc
    onnx_run/inputs/npz_file.cc
    onnx_run/inputs/random_inputs.cc
    onnx_run/inputs/resampling.cc
    onnx_run/inputs/table_file.cc
    onnx_run/inputs/table_layout.cc
    onnx_run/inputs/text_file.cc
    onnx_run/inspect/file_contents.cc
    onnx_run/inspect/graph_text.cc
    onnx_run/json.cc
    onnx_run/placement.cc
    onnx_run/process.cc
    onnx_run/profile/balance.cc
    onnx_run/profile/machine_limits.cc
    onnx_run/profile/page.cc
    onnx_run/profile/profile.cc
    onnx_run/profile/trace.cc
    onnx_run/progress.cc
    onnx_run/quantities.cc
    onnx_run/report.cc
    onnx_run/session_flags.cc
    onnx_run/text_table.cc
    onnx_run/values/case_record.cc
    onnx_run/values/comparison.cc
    onnx_run/values/elements.cc
    onnx_run/values/output_files.cc
    onnx_run/values/output_table.cc
    onnx_run/values/ranking.cc
    onnx_run/values/summary.cc
    onnx_run/values/value_json.cc
    onnx_run/verbs/bench.cc
    onnx_run/verbs/chat.cc
    onnx_run/verbs/diff.cc
    onnx_run/verbs/inspect.cc
    onnx_run/verbs/optimize.cc
    onnx_run/verbs/profile.cc
    onnx_run/verbs/providers.cc
    onnx_run/verbs/run.cc
    onnx_run/verbs/test.cc
    onnx_run/words.cc)
target_include_directories(onnx_run_objects PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(onnx_run_objects SYSTEM PRIVATE ${MINIZIP_INCLUDE_DIR})
target_link_libraries(onnx_run_objects
    PUBLIC sardonyx_settings fmt::fmt
    PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads utf8proc::utf8proc ${MINIZIP_LIBRARY} ZLIB::ZLIB)
# The library does the heavy work, and more takes twice as long to compile.
target_compile_options(onnx_run_objects PRIVATE $<$<CONFIG:Release>:-O1>)
# The limits are the machine's, whatever the build type, and the peak needs each multiply fused with its add.
set_source_files_properties(onnx_run/profile/machine_limits.cc PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")
set_source_files_properties(onnx_run/inputs/resampling.cc PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>")

add_executable(onnx_run onnx_run/main.cc)
target_link_libraries(onnx_run PRIVATE onnx_run_objects Sardonyx::sardonyx)
