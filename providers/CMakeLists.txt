sardonyx_component(providers SOURCES weight_packer.cc USES allocators optimizer)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpu/*.cc)
sardonyx_component(cpu_provider
    SOURCES ${sources}
    USES kernels providers)
sardonyx_families(sardonyx_cpu_provider Binding providers/cpu/bindings.h sardonyx::cpu cpu)
