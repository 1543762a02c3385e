sardonyx_component(quantization FOLDERS . USES generation LIBRARIES Eigen3::Eigen sardonyx_proto)
