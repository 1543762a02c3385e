sardonyx_component(optimizer FOLDERS . USES graph)
