#pragma once

#include <map>
#include <set>

#include "base/path.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::guest {

// Notes which of a project's files are opened. "FOLDER/." stands for a folder that was listed, and ".git" for any
// content that git read from its own store. Where it cannot keep count, it says that all were opened.
class Reads {
public:
    explicit Reads(Loop& loop) : loop_(loop) {}

    void watch(const Path& top);
    void report(protocol::HostLink& host);

private:
    void add_folder(const Path& top, const Path& folder);
    void take_events();
    void note(const Path& path);
    void lose_count();

    Loop& loop_;
    Fd events_;
    Loop::Watch watch_;
    std::map<int, Path> folders_;
    std::set<std::string> paths_;
    std::size_t size_ = 0;
};

}  // namespace berm::guest
