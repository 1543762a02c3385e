find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_folder})

# The package can be imported from the build folder: put its `python` folder on PYTHONPATH.
set(package_folder ${PROJECT_BINARY_DIR}/python/sardonyx)

file(GLOB module_sources CONFIGURE_DEPENDS *.cc)
# STABLE_ABI takes effect in a wheel for Python 3.12 or later.
nanobind_add_module(sardonyx_python STABLE_ABI NB_DOMAIN sardonyx NB_SUPPRESS_WARNINGS NOMINSIZE ${module_sources})
target_include_directories(sardonyx_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sardonyx_python PRIVATE Sardonyx::sardonyx sardonyx_settings Python::NumPy)
set_target_properties(sardonyx_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package_folder})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/sardonyx
    sardonyx/*.py sardonyx/*.pyi sardonyx/py.typed sardonyx/PKG-INFO)
foreach(name IN LISTS sources)
    cmake_path(GET name PARENT_PATH folder)
    # A link to a whole folder, from an earlier build, would have the sources replaced by links to themselves.
    string(REGEX MATCH "^[^/]+" top "${folder}")
    if(top AND IS_SYMLINK ${package_folder}/${top})
        file(REMOVE ${package_folder}/${top})
    endif()
    file(MAKE_DIRECTORY ${package_folder}/${folder})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sardonyx/${name} ${package_folder}/${name} SYMBOLIC)
endforeach()

if(TARGET sardonyx_drop_in)
    add_dependencies(sardonyx_python sardonyx_drop_in)
    add_custom_command(TARGET sardonyx_python POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
        $<TARGET_SONAME_FILE:sardonyx_drop_in> ${package_folder}/_drop_in/onnxruntime/capi/libonnxruntime.so.1)
endif()
