#pragma once

// Has berm-review read a task's change or a stranger's folder. berm runs git for it, and checks what it answers.

#include "git/history.hpp"
#include "review/finding.hpp"

namespace berm::review {

// What is risky in the work, and in what it changed in submodules, with the most serious first. Whatever the helper
// could not read is a finding too.
Result<Findings> findings_in(const Repository& repository, const Work& work, const Path& scratch,
                             const ChangeRules& rules);
// The manifests in which the work changes how the tests are run.
Result<std::vector<Path>> find_changed_test_settings(const Repository& repository, const Work& work,
                                                     const Path& scratch);
// Whether the result keeps any line that the user added. `versions` are the committed, user's and result's blobs.
Result<bool> find_kept_line(const Repository& repository, const Strings& versions, const Path& scratch);

// Lists what a folder would run, and what it says to agents. Nothing of the folder's is run.
Result<Scan> scan_folder(const Path& folder);

// One HTML document, which runs nothing and loads nothing. `list_events` hands over each line of the task's log.
using EventSource = std::function<Result<>(const std::function<void(const Event&)>&)>;
Result<std::string> render_page(const PageFacts& facts, const EventSource& list_events, const Repository& repository,
                                const Work& work, const Path& scratch);

}  // namespace berm::review
