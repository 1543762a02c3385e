sardonyx_component(allocators FOLDERS . USES core)
