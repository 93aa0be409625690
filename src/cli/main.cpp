#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/fd.hpp"
#include "cli/dispatch.hpp"

int main(int count, char** words) {
    // Were a standard stream closed, the next file opened would take its place.
    for (int number = 0; number < 3; ++number) {
        if (fcntl(number, F_GETFD) < 0 && open("/dev/null", O_RDWR) != number) return 2;
    }
    berm::best_effort(std::signal(SIGPIPE, SIG_IGN));
    berm::best_effort(std::signal(SIGCHLD, SIG_DFL));
    return berm::cli::dispatch({words + 1, words + count});
}
