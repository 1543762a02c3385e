# Compiler settings for all of our own code.
add_library(sardonyx_settings INTERFACE)
target_compile_features(sardonyx_settings INTERFACE cxx_std_20)
target_compile_options(sardonyx_settings INTERFACE
    $<$<COMPILE_LANGUAGE:C,CXX>:-Wall -Wextra -Wshadow -Wno-missing-field-initializers>
    $<$<COMPILE_LANGUAGE:CXX>:-Wnon-virtual-dtor>
    $<$<AND:$<COMPILE_LANGUAGE:C,CXX>,$<BOOL:${SARDONYX_WARNINGS_AS_ERRORS}>>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 reports overlapping copies that do not exist when std::string is inlined.
    target_compile_options(sardonyx_settings INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # It warns of the deprecated buffer that std::stable_sort uses in GCC 12's library.
    target_compile_options(sardonyx_settings INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-deprecated-declarations>)
endif()

# sardonyx_component(NAME [FOLDERS ...] [SOURCES ...] [USES components...] [LIBRARIES third-party...])
#
# One part of the engine, as the object library sardonyx_NAME. It has every source file under its folders. Third-party
# libraries stay private to it.
function(sardonyx_component name)
    cmake_parse_arguments(PARSE_ARGV 1 component "" "" "FOLDERS;SOURCES;USES;LIBRARIES")
    foreach(folder IN LISTS component_FOLDERS)
        file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cc)
        list(APPEND component_SOURCES ${sources})
    endforeach()
    list(TRANSFORM component_USES PREPEND sardonyx_)
    add_library(sardonyx_${name} OBJECT ${component_SOURCES})
    target_include_directories(sardonyx_${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(sardonyx_${name}
        PUBLIC sardonyx_settings fmt::fmt ${component_USES}
        PRIVATE ${component_LIBRARIES})
    if(NOT name STREQUAL "kernels")
        # Providers need some internals, so exports.map decides what leaves the library.
        set_target_properties(sardonyx_${name} PROPERTIES CXX_VISIBILITY_PRESET default)
        target_compile_options(sardonyx_${name} PRIVATE -fno-semantic-interposition)
        # Only the kernels gain from more, and it takes much longer to compile.
        target_compile_options(sardonyx_${name} PRIVATE $<$<CONFIG:Release>:-O2>)
    endif()
    set_property(GLOBAL APPEND PROPERTY SARDONYX_COMPONENTS sardonyx_${name})
endfunction()
