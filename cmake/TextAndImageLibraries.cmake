# Releases of RE2 from before it needed Abseil often come without a CMake package.
find_package(re2 CONFIG QUIET)
if(NOT TARGET re2::re2)
    find_library(RE2_LIBRARY re2 REQUIRED)
    find_path(RE2_INCLUDE_DIR re2/re2.h REQUIRED)
    add_library(re2::re2 UNKNOWN IMPORTED)
    set_target_properties(re2::re2 PROPERTIES
        IMPORTED_LOCATION ${RE2_LIBRARY}
        INTERFACE_INCLUDE_DIRECTORIES ${RE2_INCLUDE_DIR})
endif()

# The image codecs are loaded when a model needs them, so the build takes only their headers.
find_path(TURBOJPEG_INCLUDE_DIR turbojpeg.h REQUIRED)
find_path(PNG_INCLUDE_DIR png.h REQUIRED)
find_path(TIFF_INCLUDE_DIR tiffio.h REQUIRED)
find_path(WEBP_INCLUDE_DIR webp/decode.h REQUIRED)
find_path(OPENJPEG_INCLUDE_DIR openjpeg.h PATH_SUFFIXES openjpeg-2.5 REQUIRED)
set(SARDONYX_CODEC_INCLUDE_DIRS
    ${TURBOJPEG_INCLUDE_DIR} ${PNG_INCLUDE_DIR} ${TIFF_INCLUDE_DIR} ${WEBP_INCLUDE_DIR} ${OPENJPEG_INCLUDE_DIR})
list(REMOVE_ITEM SARDONYX_CODEC_INCLUDE_DIRS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
