#include "rig/news_feed.hpp"

#include "base/host.hpp"

namespace berm::rig {

using namespace protocol;

bool NewsFeed::handle(const ToRig& message) {
    if (const auto* request = std::get_if<RunCommand>(&message)) {
        const auto host = Host::find();
        if (host && !contains(request->laptop, '/')) folder_.emplace(host->data, request->laptop);
        look(true);
    }
    const auto* heard = std::get_if<NewsHeard>(&message);
    if (heard == nullptr || !folder_) return heard != nullptr;
    for (const auto& id : heard->ids) folder_->remove(id);
    return true;
}

void NewsFeed::look(bool is_first) {
    if (!folder_ || laptop_.closed()) return next_look_.reset();
    next_look_ = loop_.after(Duration(250), [this] { look(); });
    NewsTold fresh{.is_old = is_first};
    for (const auto& id : folder_->ids()) {
        auto news = told_.insert(id).second ? folder_->read(id) : std::nullopt;
        if (news) fresh.all.push_back(std::move(*news));
    }
    if (!fresh.all.empty()) laptop_.send(fresh);
}

}  // namespace berm::rig
