#include "task/supervisor/notifier.hpp"

#include "base/host.hpp"
#include "remote/owner.hpp"

namespace berm {

using protocol::News;

void Notifier::tell_question(const protocol::Question& question) {
    tell({News::Event::question, task_.str(), question.subject, question.id});
}

void Notifier::tell_idle() {
    tell({News::Event::idle, task_.str(), "it may be waiting for your input"});
}

void Notifier::tell_end(const std::string& how, Presence presence) {
    if (presence.may_be_away()) tell({News::Event::end, task_.str(), how});
}

void Notifier::tell(const News& news) {
    const auto host = Host::find();
    if (const auto laptop = host ? remote::owning_laptop(host->data) : ""; !laptop.empty())
        best_effort(remote::NewsFolder(host->data, laptop).add(news));
    notifications_.raise(news);
}

}  // namespace berm
