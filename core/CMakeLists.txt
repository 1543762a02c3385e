sardonyx_component(core
    SOURCES
        aligned_memory.cc
        atomic_file.cc
        cpu_features.cc
        element_traits.cc
        fail.cc
        geometry.cc
        layout.cc
        logger.cc
        mapped_file.cc
        npy.cc
        shape.cc
        tensor.cc
        tensor_elements.cc
        thread_pool.cc
        value.cc
    LIBRARIES Eigen3::Eigen Threads::Threads)
