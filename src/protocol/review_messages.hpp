#pragma once

// The hop between berm and berm-review. A helper serves one request, and meanwhile may ask the few questions here.

#include "protocol/findings.hpp"
#include "protocol/link.hpp"

namespace berm::protocol {

struct ReviewChange {  // answered by FindingList
    std::string base;
    std::string tip;
    review::ChangeRules rules;
};
struct FindingList {
    review::Findings findings;
};
struct FindChangedTestSettings {  // answered by PathList
    std::string base;
    std::string tip;
};
struct PathList {
    std::vector<Path> paths;
};
struct FindKeptLine {  // answered by Answered
    Strings versions;  // three blobs: the committed one, the user's and the result's
};
struct ScanFolder {  // answered by Scan
    Path folder;
};
// A page is asked for with PageFacts, each Event, the patch as Content, and Done. It comes back as Content.

// The helper's questions. berm runs a fixed git command for each kind, and sends its output as Content and Done.
struct AskGit {
    enum class About : std::uint8_t { tree_changes, commit_changes, commits, object_sizes, objects, ignored_folders };
    About about{};
    std::uint32_t repository = 0;  // 0 is the project's, and each submodule that was opened has the next number
    Strings objects;               // ids. Two are the ends of a range
};
constexpr std::size_t most_commits_reviewed = 10'000;
struct OpenSubmodule {  // answered by Answered, which says no where either commit is missing
    std::uint32_t repository = 0;
    Path path;
    Strings commits;
};
struct Answered {
    bool yes = false;
};

using ToReview = std::variant<ReviewChange, FindChangedTestSettings, FindKeptLine, ScanFolder, review::PageFacts,
                              review::Event, Content, Done, Answered>;
using FromReview =
    std::variant<Hello, Failed, FindingList, PathList, Answered, review::Scan, Content, AskGit, OpenSubmodule>;
template <>
inline constexpr std::size_t largest_frame_of<ToReview> = 16 * largest_frame;
template <>
inline constexpr std::size_t largest_frame_of<FromReview> = 64 * largest_frame;
using ReviewLink = Link<ToReview, FromReview>;

}  // namespace berm::protocol
