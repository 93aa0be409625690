#pragma once

// The file in which a task's gateways add up what it has spent. It outlives each of them, so a cap holds after a kill.

#include "base/fd.hpp"
#include "protocol/usage.hpp"

namespace berm::protocol {

struct Ledger {
    // The most that a request under way may add to what is already counted for it.
    struct Hold {
        std::string id;  // begins with Metering::owner
        std::int64_t tokens = 0;
        std::int64_t microdollars = 0;
        Timestamp expires;
    };
    static constexpr std::size_t most_holds = 32;
    static constexpr std::size_t longest_detail = 300;

    Usage usage;
    Trouble trouble;
    std::vector<Hold> holds;
};

// The file is locked while this object lives. It is one page, written in one call, so no kill leaves half of a change.
class LedgerFile {
public:
    static constexpr int format = 1;

    explicit LedgerFile(const Fd& file);
    LedgerFile(const LedgerFile&) = delete;
    LedgerFile& operator=(const LedgerFile&) = delete;
    ~LedgerFile();

    // An empty file has spent nothing.
    [[nodiscard]] Result<Ledger> read() const;
    Result<> write(const Ledger& ledger) const;

private:
    const Fd& file_;
};

// Where the gateway finds the task's ledger, the one that its attempts share, and its transcript.
constexpr int ledger_descriptor = 5;
constexpr int shared_ledger_descriptor = 6;
constexpr int transcript_descriptor = 7;

}  // namespace berm::protocol
