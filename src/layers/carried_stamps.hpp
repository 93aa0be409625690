#pragma once

#include <map>
#include <memory>

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm {

// Tells whether a carried folder has changed. Every entry counts, since people edit a dependency in place to debug it.
// That takes a walk, so the folders that the last start carried are walked on a thread while git is at work.
class CarriedStamps {
public:
    CarriedStamps(Path project, const Path& memos);
    CarriedStamps(const CarriedStamps&) = delete;
    CarriedStamps& operator=(const CarriedStamps&) = delete;
    ~CarriedStamps();

    // Ends the thread, which must be done before any fork.
    void await();
    // The path is relative to the project.
    std::string of(const Path& path);
    // Names those that were asked for to the next start.
    void remember() const;

private:
    struct Walker;
    Path project_;
    Path file_;
    std::string listed_;
    std::string asked_;
    std::map<Path, std::string> walked_;
    std::unique_ptr<Walker> walker_;
};

}  // namespace berm
