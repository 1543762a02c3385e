find_package(Boost QUIET CONFIG COMPONENTS context)
if(NOT TARGET Boost::context)
    message(STATUS "The stand-in for a GPU is left out: it needs Boost.Context")
    return()
endif()

# Compiles kernels as C++. A GPU refuses a misaligned access, and lets memory be read through any type.
add_library(cuda_host_form_settings INTERFACE)
target_include_directories(cuda_host_form_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(cuda_host_form_settings INTERFACE sardonyx_settings fmt::fmt CUDA::toolkit)
target_compile_options(cuda_host_form_settings INTERFACE -O1 -fno-strict-aliasing -Wno-unknown-pragmas)

file(GLOB stand_in_sources CONFIGURE_DEPENDS stand_in/*.cc)
add_library(cuda_stand_in SHARED ${stand_in_sources} host_form/threads.cc host_form/tensor_cores.cc)
target_link_libraries(cuda_stand_in PUBLIC cuda_host_form_settings
    PRIVATE Boost::context CUDA::cudart CUDA::cublasLt CUDA::cudnn ${CMAKE_DL_LIBS})
target_compile_options(cuda_stand_in PRIVATE -O2)
target_link_options(cuda_stand_in PRIVATE LINKER:--no-as-needed)
set_target_properties(cuda_stand_in PROPERTIES CXX_VISIBILITY_PRESET default)

# Checks the host form itself.
file(GLOB checks CONFIGURE_DEPENDS host_form/checks/*.cu)
set_source_files_properties(${checks} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-xc++")
add_executable(host_form_tests ${checks})
target_compile_options(host_form_tests PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/host_form/primitives.h)
target_link_libraries(host_form_tests PRIVATE cuda_stand_in GTest::gmock GTest::gtest_main)
add_dependencies(sardonyx_tests host_form_tests)
add_test(NAME host_form_tests COMMAND host_form_tests --gtest_brief=1)

# The provider once more, with its kernels in host form. The main library loads the provider that lies beside it, so a
# process gets this one by loading the main library through the link in the same folder.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cuda/*.cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-xc++")
set(folder ${PROJECT_BINARY_DIR}/stand_in)
add_library(cuda_on_host MODULE ${kernels})
target_compile_options(cuda_on_host PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/host_form/primitives.h
    -fsanitize=alignment -fno-sanitize-recover=all)
target_link_libraries(cuda_on_host PRIVATE
    cuda_stand_in sardonyx_cuda_objects sardonyx_cuda_planning sardonyx sardonyx_build_identity)
target_link_options(cuda_on_host PRIVATE -fsanitize=alignment LINKER:--no-undefined)
set_target_properties(cuda_on_host PROPERTIES OUTPUT_NAME sardonyx_cuda LIBRARY_OUTPUT_DIRECTORY ${folder})
add_custom_command(TARGET cuda_on_host POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:sardonyx> ${folder}/$<TARGET_SONAME_FILE_NAME:sardonyx>)
