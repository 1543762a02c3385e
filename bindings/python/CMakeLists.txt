find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_folder})

# The package can be imported from the build folder: put its `python` folder on PYTHONPATH.
set(package_folder ${PROJECT_BINARY_DIR}/python/sardonyx)

nanobind_add_module(sardonyx_python NB_DOMAIN sardonyx NB_SUPPRESS_WARNINGS NOMINSIZE
    arrays.cc dlpack.cc errors.cc feed.cc interpreter.cc module.cc option_classes.cc session_class.cc value_class.cc
    values.cc)
target_include_directories(sardonyx_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sardonyx_python PRIVATE Sardonyx::sardonyx sardonyx_settings Python::NumPy)
set_target_properties(sardonyx_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package_folder})

file(MAKE_DIRECTORY ${package_folder})
foreach(name IN ITEMS
        __init__.py __main__.py _alias.py _arrow_columns.py _async_runs.py _command.py _environment.py
        _errors.py _fingerprints.py _io_binding.py _logging.py _model_info.py _native.pyi _options.py _providers.py
        _run_options.py _session.py _drop_in _value.py backend.py py.typed ray.py)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sardonyx/${name} ${package_folder}/${name} SYMBOLIC)
endforeach()
