# Its makers' Python package has the C++ library too, and ./dev installs that.
file(GLOB packages ${SARDONYX_USER_CACHE}/venv/lib/python3*/site-packages/openvino/cmake)
find_package(OpenVINO CONFIG QUIET COMPONENTS Runtime HINTS ${packages})
if(NOT OpenVINO_FOUND OR OpenVINO_VERSION VERSION_LESS 2026)
    message(STATUS "The openvino provider is left out: it needs OpenVINO 2026, which ./dev installs")
    return()
endif()
if(DEFINED OpenVINO_GLIBCXX_USE_CXX11_ABI AND NOT OpenVINO_GLIBCXX_USE_CXX11_ABI)
    message(STATUS "The openvino provider is left out: the OpenVINO in ${OpenVINO_DIR} has the old C++ ABI")
    return()
endif()

sardonyx_provider(openvino LIBRARIES openvino::runtime)

# Once installed, it finds the OpenVINO of the same Python environment, or else the one that the build did.
if(SKBUILD)
    set_property(TARGET sardonyx_openvino APPEND PROPERTY INSTALL_RPATH $ORIGIN/../openvino/libs)
endif()
set_target_properties(sardonyx_openvino PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
