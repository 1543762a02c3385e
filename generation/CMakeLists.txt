sardonyx_component(generation FOLDERS . USES runtime LIBRARIES nlohmann_json::nlohmann_json)
