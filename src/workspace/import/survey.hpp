#pragma once

#include "workspace/import/context.hpp"
#include "workspace/import/tracked.hpp"

namespace berm {

// A folder of the layer. If it is `whole`, what it lacks is deleted; otherwise, what it lacks is unchanged.
struct LayerFolder {
    Path path;
    bool whole = false;
};

// How a layer differs from a repository's start. Paths are within the repository.
struct Survey {
    std::set<Path> removed;
    std::vector<LayerFile> written;
    std::vector<LayerFolder> submodules;
};

struct SurveyRules {
    const Tracked& tracked;
    std::set<std::string> committed;  // added by the task's commits, so wanted even if ignored
    std::set<Path> untracked;         // removed by them, as with `git rm --cached`, so gone unless written again
    std::vector<Path> carried;
};

// Walks the layer, and does not enter what the starting state ignores.
Result<Survey> survey_layer(const ImportContext& context, const SurveyRules& rules, bool whole);

}  // namespace berm
