#pragma once

// What a pod's volume held at one moment, so that only what has changed since is sent.

#include <map>

#include "transfer/packer.hpp"

namespace berm::transfer {

class Manifest {
public:
    // Lists the volume before any command has run.
    static Result<Manifest> of_start(const Fd& top, const Strings& roots);
    static Result<Manifest> parse(std::string_view text);
    [[nodiscard]] std::string str() const;

    // Sends what differs beneath the roots, then Done, and updates this manifest to match. Returns the first few paths
    // that could not be sent.
    Result<Strings> send_changes(const Fd& top, const protocol::CheckpointScope& scope, const Sink& sink);

private:
    class Scan;
    struct Entry {
        std::uint64_t stamp = 0;  // 0 where a later change might not show
        bool is_folder = false;
        bool is_present = false;
        bool is_from_start = false;
        bool has_changed = false;
    };
    std::map<std::string, Entry> entries_;
};

}  // namespace berm::transfer
