foreach(example IN ITEMS classify generate minimal)
    add_executable(${example} ${example}.cc)
    target_link_libraries(${example} PRIVATE Sardonyx::sardonyx sardonyx_settings)
endforeach()

add_subdirectory(custom_ops)
