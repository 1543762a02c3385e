#include "tools/onnx_run/process.h"

#include <pthread.h>
#include <sys/resource.h>

#include <csignal>
#include <thread>

#include "runtime/profiling/diagnostics.h"

namespace onnx_run {
namespace {

/// Ends the process by the signal itself, so that a shell knows why it ended.
void die_at_first_of(sigset_t signals) {
    int number = 0;
    sigwait(&signals, &number);
    sardonyx::diagnostics::abandon_files();
    std::signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(number);
}

}  // namespace

void prepare_process() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
        // One that is ignored, as under nohup, stays so.
        if (struct sigaction action{}; sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaddset(&signals, number);
        }
    }
    // Later threads inherit the mask. Unlike a handler, a thread that waits for the signals may take locks.
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::thread(die_at_first_of, signals).detach();

    // A file beyond the limit on size is then an error like a full disk.
    std::signal(SIGXFSZ, SIG_IGN);

    if (rlimit open_files{}; getrlimit(RLIMIT_NOFILE, &open_files) == 0) {
        open_files.rlim_cur = open_files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &open_files);
    }
}

}  // namespace onnx_run
