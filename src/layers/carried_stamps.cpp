#include "layers/carried_stamps.hpp"

#include <system_error>
#include <thread>

#include "base/digest.hpp"

namespace berm {

struct CarriedStamps::Walker {
    std::jthread thread;
};

CarriedStamps::CarriedStamps(Path project, const Path& memos)
    : project_(std::move(project)), file_(memos / digest_of({project_.str(), "carried"})), listed_(contents_of(file_)) {
    if (listed_.empty()) return;
    try {
        walker_ = std::make_unique<Walker>(Walker{std::jthread([this] {
            for (const Path path : split(listed_, '\0')) walked_[path] = stamp_of_tree(project_ / path);
        })});
    } catch (const std::system_error&) {
        walker_.reset();  // `of` then does the walk
    }
}

CarriedStamps::~CarriedStamps() = default;

void CarriedStamps::await() {
    walker_.reset();
}

std::string CarriedStamps::of(const Path& path) {
    await();
    asked_ += path.str() + '\0';
    const auto found = walked_.find(path);
    return found != walked_.end() ? found->second : stamp_of_tree(project_ / path);
}

void CarriedStamps::remember() const {
    if (asked_ != listed_ && make_folders(file_.parent(), 0700))
        best_effort(replace_file(file_, asked_, Durability::cached));
}

}  // namespace berm
