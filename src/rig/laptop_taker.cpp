#include "rig/laptop_taker.hpp"

#include "rig/mirrors.hpp"

namespace berm::rig {
namespace {

using namespace protocol;

// Before it answers, the laptop sends what it has changed.
template <class Answer>
Result<Answer> ask_laptop(const FromRig& request) {
    const auto& laptop = *remote::laptop();
    TRY(laptop.send(request));
    while (true) {
        auto message = TRY(laptop.receive());
        if (auto* answer = std::get_if<Answer>(&message)) return std::move(*answer);
        auto* checkouts = std::get_if<SendCheckouts>(&message);
        if (checkouts == nullptr) return unexpected(message);
        TRY(Mirrors::current().receive(std::move(*checkouts)));
        TRY(Mirrors::current().update(CheckoutUse::compares));
    }
}

Result<std::optional<ObjectId>> id_if_any(const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(TRY(ObjectId::parse(text)));
}

Result<Taken> as_taken(const TakenWork& sent) {
    Taken taken{.as = static_cast<Taken::As>(sent.as),
                .conflicts = sent.conflicts,
                .branch = sent.branch,
                .commit = TRY(id_if_any(sent.commit)),
                .leaves_edits = sent.leaves_edits,
                .proposed_from = TRY(id_if_any(sent.proposed_from))};
    for (const auto& change : sent.changes)
        taken.changes.push_back({change.kind, change.path, change.mode, change.object});
    return taken;
}

class TakerOnLaptop : public Taker {
public:
    explicit TakerOnLaptop(std::string task) : task_(std::move(task)) {}

    Result<ProposalFacts> prepare_proposal(const Repository& /*repository*/) override {
        const auto prepared = TRY(ask_laptop<ProposalPrepared>(PrepareProposal{task_}));
        return ProposalFacts{TRY(id_if_any(prepared.earlier_tip)), prepared.target_branch};
    }

    Result<std::vector<Taken>> take(const std::vector<TakeOrder>& orders) override {
        TakeWork request{task_};
        std::map<Path, Strings> commits;
        for (const auto& [repository, wanted, squashes, message] : orders) {
            const auto named = [&, &top = repository.top](const Work& work) {
                append(commits[top], {work.base.str(), work.tip.str()});
                return Stretch{work.base.str(), work.tip.str()};
            };
            request.repositories.push_back(
                {remote::laptop()->on_laptop(repository.top), named(wanted.work), named(wanted.whole),
                 wanted.users_rest ? std::optional(named(*wanted.users_rest)) : std::nullopt, squashes, message});
        }
        TRY(Mirrors::current().return_work(commits));
        std::vector<Taken> all;
        for (const auto& sent : TRY(ask_laptop<WorkTaken>(request)).repositories) all.push_back(TRY(as_taken(sent)));
        return all;
    }

    Result<Published> publish(const std::string& evidence) override {
        const auto published = TRY(ask_laptop<ProposalPublished>(PublishProposal{evidence}));
        return Published{published.url, published.is_new};
    }

private:
    std::string task_;
};

}  // namespace

Result<bool> is_laptops(const Project& project) {
    if (!laptops_folder(project.host).contains(project.repository.top)) return false;
    if (remote::laptop() != nullptr) return true;
    return fail("this is the rig's copy of a laptop's project. Type the command on the laptop, where the work belongs");
}

std::unique_ptr<Taker> taker_on_laptop(std::string task) {
    return std::make_unique<TakerOnLaptop>(std::move(task));
}

Result<Path> open_on_laptop(const Repository& repository, const std::string& task, const ObjectId& tip,
                            bool is_snapshot) {
    TRY(Mirrors::current().return_work({{repository.top, {tip.str()}}}));
    return TRY(ask_laptop<WorkOpened>(OpenWork{task, tip.str(), is_snapshot})).place;
}

}  // namespace berm::rig
