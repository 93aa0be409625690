#pragma once

// Ends a loop's round at its time limit, or once the model has said that no request will soon do better.

#include "base/loop.hpp"
#include "base/path.hpp"

namespace berm {

class RoundWatch {
public:
    struct Endings {
        std::function<void()> out_of_time;
        std::function<void()> model_is_lost;
    };
    RoundWatch(Loop& loop, Path task_folder, std::optional<Duration> limit, Endings endings);

private:
    void look();

    Path task_folder_;
    std::optional<Clock::duration> left_;
    Endings endings_;
    Clock::time_point looked_ = Clock::now();
    Loop::Watch next_look_;
};

}  // namespace berm
