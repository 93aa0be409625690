#pragma once

// What a task's work must get past. What the settings files said when it ran still holds, beside what they say now.

#include "task/store/project.hpp"

namespace berm {

enum class Verdict : std::uint8_t { unverified, passed, failed };
std::string_view name_of(Verdict verdict);
// `found` is null where there is no verification.
Verdict verdict_of(const Verification* found);

class Gates {
public:
    // `from_files` is what the files say now.
    Gates(const TaskRecord& record, const Options& from_files);
    static Result<Gates> of(const Project& project, const TaskRecord& record);

    [[nodiscard]] const std::optional<std::string>& verify_command() const { return verify_; }
    [[nodiscard]] const std::optional<std::string>& setup_command() const { return setup_; }
    [[nodiscard]] bool freezes_anything() const { return !frozen_.empty(); }
    [[nodiscard]] bool freezes_tests() const { return freezes_tests_; }
    [[nodiscard]] bool has_usual_tests() const { return has_usual_tests_; }
    [[nodiscard]] const Globs& held_out() const { return held_out_; }
    [[nodiscard]] const Strings& known_failing() const { return known_failing_; }
    // Names all that shapes a verdict, other than the tree.
    [[nodiscard]] const std::string& digest() const { return digest_; }

    // The frozen paths that the work changes, adds or removes.
    [[nodiscard]] Result<std::set<Path>> frozen_paths_in(const Repository& repository, const Work& work,
                                                         const Path& scratch) const;
    // `frozen_paths_in`, and if tests are frozen, the manifests in which the work changes how they are run.
    [[nodiscard]] Result<std::set<Path>> all_frozen_in(const Repository& repository, const Work& work,
                                                       const Path& scratch) const;
    // `all_frozen_in`, and the changed .gitattributes, which decide the bytes that those files are checked out with.
    [[nodiscard]] Result<std::set<Path>> frozen_to_put_back(const Repository& repository, const Work& work,
                                                            const Path& scratch) const;
    // The tests and runner settings that the work changes, adds or removes.
    [[nodiscard]] Result<std::set<Path>> test_paths_in(const Repository& repository, const Work& work,
                                                       const Path& scratch) const;

    // Null where this commit's tree has not been verified under these gates.
    [[nodiscard]] const Verification* verification_of(const Git& git, const TaskRecord& record,
                                                      const ObjectId& commit) const;
    [[nodiscard]] Verdict verdict_on(const Git& git, const TaskRecord& record, const ObjectId& commit) const;

private:
    // What the files said and what they say, apart, since a "!" in one must not undo the other.
    struct ThenAndNow {
        Globs then;
        Globs now;

        [[nodiscard]] bool empty() const { return then.empty() && now.empty(); }
        [[nodiscard]] std::string digest() const;
        [[nodiscard]] Result<std::set<Path>> changed_in(const Repository& repository, const Work& work,
                                                        const Path& scratch) const;
    };

    std::optional<std::string> verify_;
    std::optional<std::string> setup_;
    ThenAndNow frozen_;
    ThenAndNow tests_;
    Globs held_out_;
    Strings known_failing_;
    bool freezes_tests_ = false;
    bool has_usual_tests_ = false;
    std::string digest_;
};

// A task that goes on keeps its gates, though the checkout may be on a branch without them by now.
Result<Configuration> configure_again(const Project& project, const TaskRecord& record, const Options& typed);

// The task's options that say which of the project's files count.
Options files_named_by(const TaskRecord& record);

}  // namespace berm
