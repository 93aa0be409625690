#include "laptop/access/questions.hpp"

#include <unistd.h>

#include "laptop/access/pastes.hpp"
#include "protocol/port_offer.hpp"

namespace berm::laptop {
namespace {

using namespace protocol;

// A rig must not be able to keep the user's terminal busy.
constexpr std::size_t most_offers_in_a_call = 32;

// The wanted port, or the next that is free on the laptop.
Port free_place_for(Port wanted) {
    constexpr unsigned most_tries = 100;
    const auto first = static_cast<unsigned>(wanted);
    for (auto number = first; number < std::min(first + most_tries, 65536U); ++number) {
        if (listen_on_loopback(Family::ipv4, static_cast<std::uint16_t>(number))) return static_cast<Port>(number);
    }
    return wanted;
}

// The questions about one task, while the terminal shows it.
class Asker : public Overlay {
public:
    Asker(Call& call, Ports& ports, TaskName task) : call_(call), ports_(ports), task_(std::move(task)) {
        if (call.is("attach")) prompt_.join_late();
        terminal_.set_overlay(this);
    }
    Asker(const Asker&) = delete;
    Asker& operator=(const Asker&) = delete;
    ~Asker() override {
        withdraw();
        terminal_.type(pastes_.give_up());
        terminal_.set_overlay(nullptr);
    }

    void take(const PortsOffered& offered) { from_rig_ = offered.offers; }
    void take(const HandedIn& answer) { pastes_.take(answer); }

    std::string pass_output(std::string bytes) override { return prompt_.pass_output(std::move(bytes)); }
    void withdraw() override { prompt_.close(""); }

    std::string pass_keys(std::string_view keys) override {
        // The rig takes the same two keys for its own questions.
        const auto seen = std::exchange(last_keys_, std::string(keys)) + std::string(keys);
        for (const std::string_view spelling : {"\035a", "\033[93;5ua", "\033[27;5;93~a"}) {
            if (seen.ends_with(spelling)) prompt_.bring_back();
        }
        auto passed = prompt_.pass_keys(keys);
        // Output that passes through a pipe is not filtered, so the rig could use the clipboard to shape a paste.
        return isatty(STDOUT_FILENO) != 0 && isatty(STDERR_FILENO) != 0 ? pastes_.pass(passed) : passed;
    }

    void look(bool has_keyboard, bool output_is_written) override {
        auto offers = from_rig_;
        for (const auto port : ports_.unnamed(task_.str())) offers.push_back({"", port});
        std::vector<Question> waiting;
        for (const auto& offer : offers) {
            const auto id = fmt::format("port {}", static_cast<unsigned>(offer.port.inner));
            if (!offers_.contains(id) && offers_.size() < most_offers_in_a_call)
                offers_[id] = {offer.id, {free_place_for(offer.port.outer), offer.port.inner}};
            if (offers_.contains(id) && !answered_.contains(id)) waiting.push_back(offer_of(id, offers_.at(id).port));
        }
        prompt_.update(std::move(waiting));
        prompt_.look(has_keyboard, output_is_written);
    }

private:
    void answer(const Reply& reply) {
        answered_.insert(reply.id);
        const auto& [id, port] = offers_.at(reply.id);
        if (reply.choice == Choice::no) return call_.channel.link().send(AnswerOffer{id});
        const auto accepted = ports_.accept(task_.str(), port);
        accepted ? call_.channel.link().send(AnswerOffer{id, port}) : terminal_.tell(accepted.error().message);
    }

    Call& call_;
    Ports& ports_;
    Terminal& terminal_ = call_.channel.terminal();
    TaskName task_;
    cli::QuestionPrompt prompt_{call_.channel.loop(),
                                {[this](const Reply& reply) { answer(reply); },
                                 [this](const Resize& resize) { call_.channel.link().send(resize); }},
                                task_,
                                terminal_.filter()};
    Pastes pastes_{call_, prompt_};
    std::vector<PortOffer> from_rig_;
    std::map<std::string, PortOffer> offers_;  // by the question's id. Once it is asked, a question stays as it is
    std::set<std::string> answered_;
    std::string last_keys_;
};

class OwnQuestions : public CallPart {
public:
    OwnQuestions(Call& call, Ports& ports) : call_(call), ports_(ports) {}

    Result<bool> handle(FromRig& /*message*/) override { return false; }

    Result<bool> handle_at_once(FromRig& message) override {
        const bool shows_tasks = call_.command.runs_sandboxes() || call_.is("attach") || call_.is("exec") ||
                                 call_.is("ssh") || call_.is("login") || call_.is("init");
        if (const auto* following = std::get_if<Following>(&message); following != nullptr && shows_tasks) {
            asker_.reset();
            if (!following->task.empty()) asker_.emplace(call_, ports_, TRY(TaskName::parse(following->task)));
            return true;
        }
        const auto* offered = std::get_if<PortsOffered>(&message);
        const auto* handed_in = std::get_if<HandedIn>(&message);
        if (offered != nullptr && asker_ && offered->offers.size() <= most_offers_in_a_call) asker_->take(*offered);
        if (handed_in != nullptr && asker_) asker_->take(*handed_in);
        return offered != nullptr || handed_in != nullptr;
    }

    Result<int> finish(Result<int> outcome) override {
        asker_.reset();
        return outcome;
    }

private:
    Call& call_;
    Ports& ports_;
    std::optional<Asker> asker_;
};

}  // namespace

std::unique_ptr<CallPart> questions_part(Call& call, Ports& ports) {
    return std::make_unique<OwnQuestions>(call, ports);
}

}  // namespace berm::laptop
