#pragma once

#include <map>

#include "protocol/guest_messages.hpp"

namespace berm::guest {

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
