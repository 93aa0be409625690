#pragma once

// The images that a task can use: the user's, which it can only read, and its own. The names and settings of its own
// live only here. The engine has just their layers, untagged and with the task's label.

#include "base/image_name.hpp"
#include "helpers/docker/task_engine.hpp"

namespace berm::docker {

struct Image {
    Json facts;              // as the task sees them
    std::string engines_id;  // of the image that has its files
    bool has_own_settings = false;

    [[nodiscard]] std::string id() const { return text_at(facts, "/Id"); }
    // A request for a container, with the settings that the engine does not know the image to have.
    [[nodiscard]] Json completed(const Json& request) const;
    [[nodiscard]] Json for_screen() const;
};

// What `berm log` says of a request that is refused.
struct Subject {
    std::string text;
    std::string remedy;
};

// Any thread may use this.
class TaskImages {
public:
    explicit TaskImages(TaskEngine& engine) : engine_(engine) {}

    // For the task, its own names come before the user's.
    Result<Image> find(const std::string& reference);
    Result<boost::json::array> list(const std::string& filters);
    // Returns the engine's connection, on which the reply is still to be read.
    Result<gateway::Channel> pull(const ImageName& name, Subject& subject);

    Result<> add(Image image, const Strings& names);
    Result<Json> remove(const std::string& reference);

    // A build's layers, each by a digest of all that went into it.
    std::optional<std::string> cached_layer(const std::string& key);
    Result<std::string> commit_layer(const std::string& container, const std::string& key);

private:
    struct Own {
        Image image;
        Strings names;  // in full

        [[nodiscard]] Image named() const;
    };

    std::vector<Own>::iterator find_own(const std::string& reference);
    std::string login_for(const ImageName& name);
    void forget_unnamed();

    TaskEngine& engine_;
    std::mutex mutex_;
    std::vector<Own> own_;
    std::vector<std::pair<std::string, std::string>> layers_;  // keys and the engine's ids, the oldest first
};

}  // namespace berm::docker
