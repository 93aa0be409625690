#pragma once

#include <map>

#include "base/loop.hpp"

namespace berm::guest {

// An unprivileged overlay refuses to rename a folder that has anything in a lower layer. So each rename waits here
// while such a folder is lifted, in place, into the throwaway layer. The kernel then does the rename itself, with the
// caller's own rights.
class Renames {
public:
    explicit Renames(Loop& loop) : loop_(loop) {}

    // Serves a listener from report_renames until its last process is gone.
    void answer(Fd listener);

private:
    struct Served {
        Fd listener;
        Loop::Watch watch;
    };
    Loop& loop_;
    std::map<int, Served> served_;
};

}  // namespace berm::guest
