#include "laptop/access/news.hpp"

#include "laptop/access/remembered.hpp"
#include "remote/news.hpp"
#include "settings/task_name.hpp"

namespace berm::laptop {
namespace {

using namespace protocol;

// The ids of notices, so that each is raised once among all berms, and those of questions.
constexpr std::string_view heard_list = "heard";

Result<> check_news(const News& news) {
    const auto is_id = [](const std::string& text, std::string_view letters) {
        return text.size() <= 20 && text.find_first_not_of(letters) == std::string::npos;
    };
    TRY(TaskName::parse(news.task));
    if (news.event <= News::Event::end && is_id(news.id, "0123456789") && is_id(news.approval, "q0123456789abcdef"))
        return {};
    return fail("a notice is malformed");
}

std::string in_one_line(const std::string& rig, const std::vector<News>& all) {
    std::map<std::string, News::Event> latest;
    for (const auto& news : all) latest[news.task] = news.event;
    Strings parts;
    for (const auto& [event, wording] :
         {std::pair{News::Event::end, "ended"},
          {News::Event::question, "asked a question (`berm approvals` lists those that still wait)"},
          {News::Event::idle, "fell idle"}}) {
        Strings tasks;
        for (const auto& [task, last] : latest) {
            if (last == event) tasks.push_back(task);
        }
        if (!tasks.empty()) parts.push_back(fmt::format("{} {}", some_of(tasks), wording));
    }
    return fmt::format("meanwhile on {}: {}", rig, join(parts, "; "));
}

class Hearing : public CallPart {
public:
    explicit Hearing(Call& call) : call_(call) {}

    Result<bool> handle(FromRig& /*message*/) override { return false; }

    Result<bool> handle_at_once(FromRig& message) override {
        const auto* told = std::get_if<NewsTold>(&message);
        if (told == nullptr) return false;
        // Programs run these two, and nobody would read the line.
        if (told->is_old && (call_.is("ssh") || call_.is("exec"))) return true;
        NewsHeard heard;
        for (const auto& news : told->all) {
            TRY(check_news(news));
            heard.ids.push_back(news.id);
        }
        const auto fresh = not_heard_before(told->all);
        call_.channel.link().send(heard);
        if (told->is_old && !fresh.empty()) call_.channel.terminal().tell(in_one_line(call_.rig, fresh));
        for (const auto& news : told->is_old ? std::vector<News>{} : fresh) raise(news);
        return true;
    }

private:
    [[nodiscard]] std::vector<News> not_heard_before(const std::vector<News>& all) const {
        constexpr std::size_t most_at_once = 200;
        std::vector<News> fresh;
        best_effort(Remembered(call_.host, heard_list, call_.rig).change([&](Strings& lines) {
            for (const auto& news : all) {
                if (fresh.size() == most_at_once || contains(lines, news.id)) continue;
                fresh.push_back(news);
                lines.push_back(news.id);
                if (!news.approval.empty()) lines.push_back(news.approval);
            }
        }));
        return fresh;
    }

    void raise(const News& news) {
        if (!notifications_) {
            const auto own = call_.configuration ? Result<Configuration>(*call_.configuration)
                                                 : Configuration::load(call_.host, call_.directory, {}, {});
            if (!own) return;
            notifications_.emplace(own->settings.notify, safe_search_path());
        }
        notifications_->raise(news);
    }

    Call& call_;
    std::optional<remote::Notifications> notifications_;
};

}  // namespace

std::unique_ptr<CallPart> news_part(Call& call) {
    return std::make_unique<Hearing>(call);
}

Strings rigs_that_asked(const Host& host, const std::string& approval) {
    return Remembered::rigs_with(host, heard_list, approval);
}

}  // namespace berm::laptop
