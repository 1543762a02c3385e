sardonyx_component(serving FOLDERS . USES runtime)
