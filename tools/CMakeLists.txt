find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)
find_path(MINIZIP_INCLUDE_DIR minizip/unzip.h REQUIRED)
# The archive is small, and saves the program's users a package.
find_library(MINIZIP_LIBRARY NAMES libminizip.a minizip REQUIRED)

# All but `main`, so that the readers of input files can be fuzzed.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} onnx_run/*.cc)
list(REMOVE_ITEM sources onnx_run/main.cc)
add_library(onnx_run_objects OBJECT ${sources})
target_include_directories(onnx_run_objects PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(onnx_run_objects SYSTEM PRIVATE ${MINIZIP_INCLUDE_DIR})
target_link_libraries(onnx_run_objects
    PUBLIC sardonyx_settings fmt::fmt
    PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads utf8proc::utf8proc ${MINIZIP_LIBRARY} ZLIB::ZLIB
        ${CMAKE_DL_LIBS})
# The library does the heavy work, and more takes twice as long to compile.
target_compile_options(onnx_run_objects PRIVATE $<$<CONFIG:Release>:-O1>)
# The limits are the machine's, whatever the build type, and the peak needs each multiply fused with its add.
set_source_files_properties(onnx_run/profile/machine_limits.cc PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")
set_source_files_properties(onnx_run/inputs/resampling.cc PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>")

add_executable(onnx_run onnx_run/main.cc)
target_link_libraries(onnx_run PRIVATE onnx_run_objects Sardonyx::sardonyx)
