sardonyx_component(core
    SOURCES
        aligned_memory.cc
        amx.cc
        atomic_file.cc
        cpu_features.cc
        cpu_quota.cc
        digest.cc
        digest_avx2.cc
        digest_avx512.cc
        element_traits.cc
        fail.cc
        file_digest.cc
        file_kinds.cc
        file_loader.cc
        file_weights.cc
        fork_safe_mutex.cc
        geometry.cc
        input_file.cc
        job_queue.cc
        layout.cc
        logger.cc
        mapped_file.cc
        memory_account.cc
        nearest_name.cc
        npy.cc
        option_reader.cc
        run_control.cc
        shape.cc
        spare_blocks.cc
        stored_bytes.cc
        tensor.cc
        tensor_elements.cc
        thread_pool.cc
        value.cc
    LIBRARIES Eigen3::Eigen Threads::Threads)

# Only its header is used.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(sardonyx_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_source_files_properties(digest_avx2.cc PROPERTIES COMPILE_OPTIONS -mavx2)
    # GCC 12 takes the undefined vectors in its own intrinsics for uninitialised ones.
    set_source_files_properties(digest_avx512.cc PROPERTIES
        COMPILE_OPTIONS "-mavx512f;-Wno-uninitialized;$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>")
endif()
