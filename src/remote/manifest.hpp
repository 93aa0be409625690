#pragma once

// All that a mirror has of one of the laptop's repositories, as named values. Both ends keep the latest, so that only
// its changes travel, and only the objects that its refs do not already reach.

#include <map>

#include "protocol/rig_messages.hpp"

namespace berm::remote {

constexpr std::string_view symbolic_mark = "ref: ";
constexpr std::string_view task_branches = "refs/heads/agent/";

// Of the refs beneath refs/berm/TASK/, those that hold work and so return to the laptop.
inline bool is_saved_work(std::string_view name) {
    return name == "attempt" || name == "before-onto" || name.starts_with("saved/") || name.starts_with("superseded/");
}

// The names are these:
//   refs/...                              an object's id, or "ref: NAME". No task's branch is among these.
//   refs/berm-laptop/KEY/head, staged, files   commits of what one checkout has
//   checkout/KEY/HEAD, sparse, submodules      the rest of that checkout
//   config, exclude, attributes, shallow, filters
//   lfs/ID                                a file of Git LFS
class Manifest {
public:
    Manifest() = default;
    explicit Manifest(const protocol::Facts& facts);
    // Empty where the file is missing or damaged, which only makes the next call send more.
    static Manifest load(const Path& file);
    [[nodiscard]] Result<> save(const Path& file) const;

    [[nodiscard]] bool empty() const { return values_.empty(); }
    [[nodiscard]] protocol::Facts facts() const;
    [[nodiscard]] std::string digest() const;
    // Empty where there is no such value.
    [[nodiscard]] std::string get(std::string_view name) const;
    // An empty value removes the name.
    void set(std::string name, std::string value);
    // The values whose names start so, by the rest of their names.
    [[nodiscard]] std::map<std::string, std::string> beneath(std::string_view prefix) const;
    // What the refs name, each once.
    [[nodiscard]] Strings objects() const;

    // What turns `older` into this. A name that has gone has an empty value.
    [[nodiscard]] std::vector<protocol::Fact> changes_since(const Manifest& older) const;
    void apply(const std::vector<protocol::Fact>& changes);

private:
    std::map<std::string, std::string, std::less<>> values_;
};

// The names of one checkout's values. Its key stays the same when the repository moves.
class CheckoutNames {
public:
    explicit CheckoutNames(const protocol::RepositoryPlace& place);
    [[nodiscard]] std::string commit(std::string_view which) const;
    [[nodiscard]] std::string value(std::string_view which) const;

private:
    std::string key_;
};

}  // namespace berm::remote
