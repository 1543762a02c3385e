# Most distributions ship utf8proc without a CMake package.
find_package(utf8proc CONFIG QUIET)
if(NOT TARGET utf8proc::utf8proc)
    find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
    find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
    add_library(utf8proc::utf8proc UNKNOWN IMPORTED)
    set_target_properties(utf8proc::utf8proc PROPERTIES
        IMPORTED_LOCATION ${UTF8PROC_LIBRARY}
        INTERFACE_INCLUDE_DIRECTORIES ${UTF8PROC_INCLUDE_DIR})
endif()
