# Builds for glibc 2.28, with the compiler, sysroot and libraries that `./dev wheel` puts in $SARDONYX_MANYLINUX.
set(prefix $ENV{SARDONYX_MANYLINUX})
set(CMAKE_CXX_COMPILER ${prefix}/bin/x86_64-conda-linux-gnu-c++)
set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
list(PREPEND CMAKE_PREFIX_PATH ${prefix})
set(hwy_DIR /usr/lib/x86_64-linux-gnu/cmake/hwy)
set(CMAKE_CXX_FLAGS_INIT "-isystem ${prefix}/include")
set(CMAKE_CUDA_FLAGS_INIT "-isystem ${prefix}/include")

# The oldest systems' libstdc++ is from before C++20, so each library has a private copy of the parts that it uses.
foreach(kind EXE MODULE SHARED)
    set(CMAKE_${kind}_LINKER_FLAGS_INIT
        "-static-libstdc++ -Wl,--exclude-libs,libstdc++.a,--gc-sections,--as-needed,--allow-shlib-undefined")
endforeach()
