#pragma once

// Gathers the evidence on each attempt of a main task, under the main task's gates, and ranks the attempts by it.

#include "task/store/attempts.hpp"
#include "task/store/project.hpp"

namespace berm {

enum class CleanRooms : std::uint8_t {
    none,       // only what is on record counts
    as_needed,  // a verdict that has lapsed is renewed, and the attempts run each other's new tests
};

// Stores nothing of the main task's.
Result<Ranking> rank_attempts(const Project& project, const Task& main, CleanRooms rooms);

}  // namespace berm
