#pragma once

// The git data that berm gives this helper when it is asked. The helper itself can run no program and open no file.

#include "base/process.hpp"
#include "protocol/review_messages.hpp"

namespace berm::review {

constexpr std::string_view gitlink_mode = "160000";

// A stretch of history: what `tip` has beyond `base`.
struct Range {
    std::string base;
    std::string tip;
};

// One repository: the project's, or a submodule's.
class GitData {
public:
    using About = protocol::AskGit::About;

    explicit GitData(protocol::ReviewLink::Peer berm) : berm_(std::move(berm)) {}

    Result<> stream(About about, Strings objects, const ChunkHandler& take) const;
    [[nodiscard]] Result<std::string> read(About about, Strings objects) const;
    // Nothing where it is not checked out, or lacks one of the two commits.
    [[nodiscard]] Result<std::optional<GitData>> submodule(const Path& path, const Range& range) const;

private:
    protocol::ReviewLink::Peer berm_;
    std::uint32_t number_ = 0;
    std::shared_ptr<std::uint32_t> last_number_ = std::make_shared<std::uint32_t>();
};

}  // namespace berm::review
