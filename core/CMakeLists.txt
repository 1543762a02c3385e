sardonyx_component(core
    FOLDERS .
    LIBRARIES Eigen3::Eigen Threads::Threads utf8proc::utf8proc)

# Only its header is used.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(sardonyx_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_source_files_properties(io/digest_avx2.cc PROPERTIES COMPILE_OPTIONS -mavx2)
    # GCC 12 takes the undefined vectors in its own intrinsics for uninitialised ones.
    set_source_files_properties(io/digest_avx512.cc PROPERTIES
        COMPILE_OPTIONS "-mavx512f;-Wno-uninitialized;$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>")
endif()
