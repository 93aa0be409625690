#pragma once

// All that berm keeps for one repository, in a folder of its data that is named after the git directory.

#include "task/store/task.hpp"

namespace berm {

class Store {
public:
    explicit Store(Path folder) : folder_(std::move(folder)) {}
    static Store of_repository(const Path& data, const Path& common_directory);
    static std::vector<Store> all(const Path& data);

    Result<> make(const Path& common_directory) const;
    [[nodiscard]] bool is_made() const { return exists(folder_ / "repository"); }
    // Whether the store was made for this very folder, whatever that was called then.
    [[nodiscard]] bool was_made_for(const Path& common_directory) const;
    static bool is_same_folder(const Path& one, const Path& other);
    // Gives the store to a repository whose own is not made. The folder stays put, since its tasks may be running.
    Result<> hand_over(const Store& unmade, const Path& common_directory) const;
    // Waits until no other process is changing the checkout.
    [[nodiscard]] Result<Fd> take_turn_at_checkout() const;
    [[nodiscard]] const Path& folder() const { return folder_; }
    [[nodiscard]] Path repository() const { return contents_of(folder_ / "repository"); }
    [[nodiscard]] Path scratch() const { return folder_ / "scratch"; }
    [[nodiscard]] LayerStore layers() const { return {folder_ / "layers", scratch()}; }
    [[nodiscard]] Path path_of(std::string_view task) const { return folder_ / "tasks" / task; }

    // The tasks that have a record, sorted.
    [[nodiscard]] Strings task_names() const;
    // The tasks that have none: a start that is under way, or was killed.
    [[nodiscard]] Strings unstarted_names() const;
    // For one of those names. Nothing unless its start is under way.
    [[nodiscard]] std::optional<std::string> notice_of_start(std::string_view name) const;
    [[nodiscard]] Result<Task> load(std::string_view name) const;
    // Makes the folder of a new task and marks it running. Nothing if the name is taken.
    [[nodiscard]] Result<std::optional<TaskFolder>> claim(const TaskName& name) const;

    // Returns how many layers went.
    std::size_t prune_layers(LayerStore::Prune extent) const;  // NOLINT(modernize-use-nodiscard)

private:
    Path folder_;
};

}  // namespace berm
