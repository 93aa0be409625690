// The guest as one side of a task's shared folders.

#include <fcntl.h>

#include "helpers/guest/containers/shared_folder.hpp"

namespace berm::guest {
namespace {

constexpr Bytes largest_shared_file = mebibytes(64);

class FilesHelper {
public:
    FilesHelper(const protocol::HelperLink& filter, Side side, const Strings& environment)
        : filter_(filter), side_(side), environment_(environment) {}

    void act(const protocol::ToHelper& request) {
        using namespace protocol;
        if (const auto* opening = std::get_if<OpenShared>(&request)) return filter_.send(answer_for(open(*opening)));
        if (std::holds_alternative<TaskAuthorities>(request)) filter_.send(authorities());
        const auto* change = std::get_if<SharedFile>(&request);
        if (folder_ != nullptr && std::holds_alternative<SendChanges>(request)) outcome_ = folder_->send_changes(send_);
        if (folder_ != nullptr && change != nullptr) {
            // One file that cannot be written keeps no other back.
            if (auto taken = folder_->take_change(*change); !taken && outcome_) outcome_ = std::move(taken);
        }
        if (change == nullptr) filter_.send(answer_for(std::exchange(outcome_, {})));
    }

private:
    Result<> open(const protocol::OpenShared& opening) {
        const auto& path = opening.path;
        folder_ = nullptr;
        if (opening.is_new) folders_.erase(path);
        if (!folders_.contains(path)) {
            // An engine too makes a folder for a mount that has no source.
            if (!exists(path)) TRY(make_folders(path));
            const auto status = status_of(TRY(real_path(path)));
            if (!status || (!S_ISDIR(status->st_mode) && !S_ISREG(status->st_mode)))
                return fail("it is neither a file nor a folder");
            if (S_ISREG(status->st_mode) && std::cmp_greater(status->st_size, largest_shared_file.count))
                return fail("it is over {}. Mount its folder", largest_shared_file);
            if (S_ISREG(status->st_mode))
                return send_shared_file(TRY(open_file(path, O_RDONLY)), entry_for({}, *status), send_);
        }
        folder_ = &folders_.try_emplace(path, path, side_).first->second;
        return send_({.mode = S_IFDIR});
    }

    [[nodiscard]] protocol::TaskAuthorities authorities() const {
        protocol::TaskAuthorities found;
        for (const auto& entry : environment_) {
            const auto [name, value] = cut(entry, '=');
            if (!value.starts_with("/etc/berm/") || !value.ends_with(".pem")) continue;
            found.variables.emplace_back(name);
            // The longest of these files has the system's authorities too.
            if (auto text = contents_of(value); text.size() > found.bundle.size()) found.bundle = std::move(text);
        }
        return found;
    }

    const protocol::HelperLink& filter_;
    Side side_;
    const Strings& environment_;
    SendFile send_ = [this](const protocol::SharedFile& file) {
        filter_.send(file);
        return filter_.flush(protocol::for_ever);
    };
    std::map<Path, SharedFolder> folders_;
    SharedFolder* folder_ = nullptr;
    Result<> outcome_;
};

}  // namespace

int serve_shared_files(const protocol::HelperLink& filter, Side side, const Strings& environment) {
    FilesHelper helper(filter, side, environment);
    while (const auto request = filter.receive(protocol::for_ever)) {
        helper.act(*request);
        if (!filter.flush(protocol::for_ever)) return 1;
    }
    return 0;
}

}  // namespace berm::guest
