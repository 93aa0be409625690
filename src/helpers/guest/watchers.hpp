#pragma once

// Watches which files a task opens: the project's, and the decoys.

#include <map>
#include <set>

#include "base/path.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::guest {

// Notes which of a project's files are opened. "FOLDER/." stands for a folder that was listed, and ".git" for any
// content that git read from its own store. If events are lost, the report says that all files were opened.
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

// Tells the host when a decoy is first opened, by whatever program and under whatever name.
class Decoys {
public:
    Decoys(Loop& loop, protocol::HostLink& host) : loop_(loop), host_(host) {}

    Result<> watch(const Strings& paths);
    void report_waiting();

private:
    Loop& loop_;
    protocol::HostLink& host_;
    Fd events_;
    Loop::Watch watch_;
    std::map<int, std::uint32_t> indexes_;  // by the kernel's number for the watch
};

}  // namespace berm::guest
