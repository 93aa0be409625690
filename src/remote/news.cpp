#include "remote/news.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/process.hpp"
#include "base/system.hpp"

namespace berm::remote {
namespace {

using protocol::News;

constexpr std::size_t most_notifications_a_minute = 6;
constexpr std::size_t most_kept_notices = 100;
constexpr std::size_t longest_subject = 4096;
constexpr std::array<std::string_view, 3> event_names{"question", "idle", "end"};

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

std::string title_of(const News& news) {
    if (news.event == News::Event::question)
        return fmt::format("{} is waiting: berm approve {}", news.task, news.approval);
    return news.event == News::Event::idle ? fmt::format("{0} is idle: berm attach {0}", news.task)
                                           : fmt::format("{} has ended", news.task);
}

std::string_view event_of(const News& news) {
    return event_names.at(static_cast<std::size_t>(news.event));
}

}  // namespace

Strings Notifications::command_for(const News& news) const {
    if (command_) return command_->empty() ? Strings{} : Strings{"/bin/sh", "-c", *command_};
    const auto program = find_program(on_macos ? "osascript" : "notify-send", search_path_);
    if (!program) return {};
    const auto body = inert(news.subject.substr(0, 300));
    if (!on_macos) return {program->str(), "--app-name=berm", "--", title_of(news), without_markup(body)};
    constexpr const char* script =
        "on run words_\ndisplay notification (item 2 of words_) with title (item 1 of words_)\nend run";
    return {program->str(), "-e", script, "--", title_of(news), body};
}

void Notifications::raise(const News& news) {
    std::erase_if(raised_, [](auto time) { return Clock::now() - time > std::chrono::minutes(1); });
    Invocation hook{command_for(news), environment_entries(), "/"};
    if (hook.arguments.empty() || raised_.size() >= most_notifications_a_minute) return;
    raised_.push_back(Clock::now());
    for (const auto& own :
         {"PATH=" + search_path_, "BERM_TASK=" + news.task, fmt::format("BERM_EVENT={}", event_of(news)),
          "BERM_APPROVAL=" + news.approval, "BERM_SUBJECT=" + inert(news.subject.substr(0, longest_subject))}) {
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

Result<> NewsFolder::add(const News& news) const {
    TRY(make_folders(folder_, 0700));
    const auto kept = ids();
    if (kept.size() >= most_kept_notices) remove(kept.front());
    const auto now = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
    return replace_file(folder_ / fmt::format("{:020}", now),
                        fmt::format("{}\n{}\n{}\n{}", event_of(news), news.task, news.approval,
                                    news.subject.substr(0, longest_subject)),
                        Durability::cached);
}

Strings NewsFolder::ids() const {
    auto names = names_in(folder_);
    std::erase_if(names, [](const std::string& name) { return !parse_unsigned(name); });
    return names;
}

std::optional<News> NewsFolder::read(const std::string& id) const {
    const auto text = contents_of(folder_ / id);
    const auto [event, from_task] = cut(text, '\n');
    const auto [task, from_approval] = cut(from_task, '\n');
    const auto [approval, subject] = cut(from_approval, '\n');
    const auto* known = std::ranges::find(event_names, event);
    if (known == event_names.end()) return std::nullopt;
    return News{static_cast<News::Event>(known - event_names.begin()), std::string(task), std::string(subject),
                std::string(approval), id};
}

void NewsFolder::remove(const std::string& id) const {
    if (parse_unsigned(id)) unlink((folder_ / id).c_str());
}

}  // namespace berm::remote
