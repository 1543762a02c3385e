#include "core/platform/process.h"

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <string>

namespace sardonyx {

int current_thread_id() {
    return static_cast<int>(syscall(SYS_gettid));  // glibc has a function for it only from 2.30.
}

std::vector<int> allowed_processors() {
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof(allowed), &allowed);
    std::vector<int> processors;
    for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
        if (CPU_ISSET(processor, &allowed)) {
            processors.push_back(processor);
        }
    }
    return processors;
}

int fork_depth() {
    static int depth = 0;  // It changes only while a child has a single thread.
    [[maybe_unused]] static const int status = pthread_atfork(nullptr, nullptr, [] { ++depth; });
    return depth;
}

std::size_t physical_memory_bytes() {
    return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

std::optional<std::size_t> peak_resident_bytes() {
    // getrusage would count the memory of the process that started this one.
    std::ifstream status("/proc/self/status");
    std::size_t kibibytes = 0;
    for (std::string word; status >> word;) {
        if (word == "VmHWM:" && status >> kibibytes) {
            return kibibytes * 1024;
        }
    }
    return std::nullopt;
}

}  // namespace sardonyx
