#include "task/supervisor/notifier.hpp"

#include <fcntl.h>

#include "base/process.hpp"

namespace berm {
namespace {

constexpr std::size_t most_notifications_a_minute = 6;

// Desktops read a notification's body as markup.
std::string without_markup(std::string_view text) {
    std::string plain;
    for (const char letter : text) {
        const auto special = std::string_view("<>&\\").find(letter);
        constexpr std::array spelled{"&lt;", "&gt;", "&amp;", "\\\\"};
        plain += special == std::string_view::npos ? std::string(1, letter) : spelled.at(special);
    }
    return plain;
}

Strings notifying_command(const Asking& asking, const std::string& title, const std::string& subject) {
    if (asking.notify) return asking.notify->empty() ? Strings{} : Strings{"/bin/sh", "-c", *asking.notify};
    const auto program = find_program("notify-send", asking.search_path);
    if (!program) return {};
    return {program->str(), "--app-name=berm", "--", title, without_markup(inert(subject.substr(0, 300)))};
}

}  // namespace

void Notifier::tell_question(const protocol::Question& question) {
    tell(
        {"question", fmt::format("{} is waiting: berm approve {}", task_, question.id), question.subject, question.id});
}

void Notifier::tell_idle() {
    tell({"idle", fmt::format("{0} is idle: berm attach {0}", task_), "it may be waiting for your input"});
}

void Notifier::tell_end(const std::string& how, Presence presence) {
    if (presence.may_be_away()) tell({"end", fmt::format("{} has ended", task_), how});
}

void Notifier::tell(const News& news) {
    std::erase_if(told_, [](auto time) { return Clock::now() - time > std::chrono::minutes(1); });
    Invocation hook{notifying_command(asking_, news.title, news.subject), environment_entries(), "/"};
    if (hook.arguments.empty() || told_.size() >= most_notifications_a_minute) return;
    told_.push_back(Clock::now());
    for (const auto& own :
         {"PATH=" + asking_.search_path, "BERM_TASK=" + task_.str(), fmt::format("BERM_EVENT={}", news.event),
          "BERM_APPROVAL=" + news.approval, "BERM_SUBJECT=" + inert(news.subject)}) {
        std::erase_if(hook.environment,
                      [&](const std::string& entry) { return cut(entry, '=').first == cut(own, '=').first; });
        hook.environment.push_back(own);
    }
    // Through a second process and away from the terminal, so that nothing waits for the notifier.
    auto starter = Child::fork([&] {
        restore_descriptor_limit();
        const auto null = open_file("/dev/null", O_RDWR).value_or(Fd());
        if (auto started = Child::spawn(hook, null.get(), null.get(), null.get())) started->release();
        return 0;
    });
    if (starter) starter->wait();
}

}  // namespace berm
