#pragma once

#include "config/configuration.hpp"
#include "task/project.hpp"
#include "workspace/history.hpp"

namespace berm {

enum class Verdict : std::uint8_t { unverified, passed, failed };
std::string_view name_of(Verdict verdict);

// What a task's work must get past. What the files said when it ran still holds, beside what they say now.
class Gates {
public:
    // `files` is what they say now.
    Gates(const TaskRecord& record, const Options& files);
    static Result<Gates> of(const Project& project, const TaskRecord& record);

    [[nodiscard]] const std::optional<std::string>& verify_command() const { return verify_; }
    [[nodiscard]] bool freezes_tests() const { return freezes_tests_; }
    // Names all that shapes a verdict, other than the tree.
    [[nodiscard]] const std::string& digest() const { return digest_; }

    // Those that the work changes, adds or removes.
    [[nodiscard]] Result<std::set<Path>> frozen_paths_in(const Repository& repository, const Work& work,
                                                         const Path& scratch) const;
    // The manifests in which it changes how tests are run, if tests are frozen.
    [[nodiscard]] Result<std::set<Path>> frozen_settings_in(const Repository& repository, const Work& work) const;

    // Null where this commit's tree has not been verified under these gates.
    [[nodiscard]] const Verification* verification_of(const Git& git, const TaskRecord& record,
                                                      const ObjectId& commit) const;
    [[nodiscard]] Verdict verdict_on(const Git& git, const TaskRecord& record, const ObjectId& commit) const;

private:
    std::optional<std::string> verify_;
    // Apart, since a "!" in one must not undo the other.
    Globs frozen_then_;
    Globs frozen_now_;
    bool freezes_tests_ = false;
    std::string digest_;
};

}  // namespace berm
