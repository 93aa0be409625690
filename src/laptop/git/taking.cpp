#include "laptop/git/taking.hpp"

#include "base/console.hpp"
#include "commands/options.hpp"
#include "commands/taking.hpp"
#include "laptop/git/worktree.hpp"

namespace berm::laptop {
namespace {

using namespace protocol;

// Only a commit that has passed the quarantine in this call, or one that the laptop has said it has.
Result<ObjectId> arrived(const Mirrored& mirrored, const std::string& id) {
    if (!contains(mirrored.has, id)) return fail("the rig named a commit that it did not send");
    return ObjectId::parse(id);
}

Result<Work> as_work(Mirrored& mirrored, const Stretch& stretch) {
    return Work{TRY(mirrored.redactor.for_laptop(TRY(arrived(mirrored, stretch.base)))),
                TRY(mirrored.redactor.for_laptop(TRY(arrived(mirrored, stretch.tip))))};
}

Result<std::string> id_for_rig(Mirrored& mirrored, const std::optional<ObjectId>& commit) {
    return commit ? TRY(mirrored.send_along(*commit)).str() : "";
}

class Taking : public CallPart {
public:
    Taking(Call& call, Checkouts& checkouts) : call_(call), checkouts_(checkouts) {}

    Result<bool> handle(FromRig& message) override {
        const auto& options = call_.arguments.options;
        const bool proposes = call_.is("merge") && options.has(cli::pr_option);
        if (const auto* request = std::get_if<PrepareProposal>(&message); request != nullptr && proposes && !taker_)
            return answer([&] { return prepare_proposal(*request); });
        if (const auto* request = std::get_if<TakeWork>(&message);
            request != nullptr && (call_.is("merge") || call_.is("apply")) && proposes == (taker_ != nullptr) &&
            !std::exchange(has_been_asked_, true))
            return answer([&] { return take(*request); });
        if (const auto* request = std::get_if<PublishProposal>(&message); request != nullptr && proposes && has_taken_)
            return answer([&] { return publish(*request); });
        if (const auto* request = std::get_if<OpenWork>(&message);
            request != nullptr && call_.is("open") && !std::exchange(has_been_asked_, true))
            return answer([&] { return open(*request); });
        return false;
    }

    Result<int> finish(Result<int> outcome) override {
        if (outcome || !has_taken_) return outcome;
        return fail("the work was taken, but {} may not know that. Then: {}", call_.rig, outcome.error().message);
    }

private:
    // git may ask for a password, or for the key that signs.
    Result<bool> answer(const std::function<Result<ToRig>()>& work) {
        auto& channel = call_.channel;
        channel.terminal().lend();
        const auto reply = work();
        channel.terminal().look();
        if (!reply && channel.link().closed()) return Failure(reply.error());
        TRY(channel.send(reply ? *reply : Refused{reply.error().message, reply.error().code == answer_is_no}));
        return true;
    }

    Result<TaskName> task_named(const std::string& name) const {
        if (call_.arguments.task().value_or(name) != name) return fail("the rig answered for another task");
        return TaskName::parse(name);
    }

    Result<> make_taker(const std::string& name) {
        const auto wish =
            call_.is("apply") ? TakeWish{.as_edits = true} : TRY(cli::wish_to_merge(call_.arguments.options));
        TRY(refuse_own_branch(checkouts_.project().repository, TRY(task_named(name)).str()));
        taker_ = taker_here(name, wish, checkouts_.scratch());
        return {};
    }

    Result<ToRig> prepare_proposal(const PrepareProposal& request) {
        TRY(make_taker(request.task));
        const auto facts = TRY(taker_->prepare_proposal(checkouts_.project().repository));
        TRY(checkouts_.look_again());
        ProposalPrepared prepared{TRY(id_for_rig(checkouts_.project(), facts.earlier_tip)), facts.target_branch};
        TRY(checkouts_.send_again());
        return prepared;
    }

    Result<TakeOrder> as_order(const WorkToTake& sent) {
        auto& mirrored = *TRY(checkouts_.at(sent.top));
        const auto& options = call_.arguments.options;
        return TakeOrder{mirrored.repository,
                         {TRY(as_work(mirrored, sent.work)), TRY(as_work(mirrored, sent.whole)),
                          sent.users_rest ? std::optional(TRY(as_work(mirrored, *sent.users_rest))) : std::nullopt},
                         sent.squashes || options.has(cli::squash_option),
                         options.last(cli::message_option).value_or(sent.squashed_message)};
    }

    Result<ToRig> take(const TakeWork& request) {
        if (!taker_) TRY(make_taker(request.task));
        std::vector<TakeOrder> orders;
        orders.reserve(request.repositories.size());
        for (const auto& sent : request.repositories) orders.push_back(TRY(as_order(sent)));
        const auto all = TRY(taker_->take(orders));
        has_taken_ = std::ranges::all_of(all, [](const Taken& taken) { return taken.conflicts.empty(); });
        if (const auto edited = TRY(worktree_with_edits(checkouts_.project(), TRY(task_named(request.task)))))
            say(fmt::format("your uncommitted edits in {} are not taken. Commit them there, and take the task again",
                            *edited));
        TRY(checkouts_.look_again());
        WorkTaken reply;
        for (std::size_t at = 0; const auto& taken : all) {
            auto& mirrored = *TRY(checkouts_.at(orders[at++].repository.top));
            // The base goes first, so that a made-up commit follows it.
            TakenWork sent{.as = static_cast<std::uint8_t>(taken.as),
                           .conflicts = taken.conflicts,
                           .branch = taken.branch,
                           .proposed_from = TRY(id_for_rig(mirrored, taken.proposed_from)),
                           .leaves_edits = taken.leaves_edits};
            sent.commit = TRY(id_for_rig(mirrored, taken.commit));
            for (const auto& change : taken.changes)
                sent.changes.push_back({change.path, change.mode, change.object, change.kind});
            reply.repositories.push_back(std::move(sent));
        }
        TRY(checkouts_.send_again());
        return reply;
    }

    Result<ToRig> publish(const PublishProposal& request) {
        const auto published = TRY(taker_->publish(request.evidence));
        return ProposalPublished{published.url, published.is_new};
    }

    Result<ToRig> open(const OpenWork& request) {
        auto& project = checkouts_.project();
        return WorkOpened{TRY(open_worktree(project, TRY(task_named(request.task)), TRY(arrived(project, request.tip)),
                                            request.is_snapshot, call_.arguments.options.last(cli::open_path_option)))};
    }

    Call& call_;
    Checkouts& checkouts_;
    std::unique_ptr<Taker> taker_;
    bool has_been_asked_ = false;
    bool has_taken_ = false;
};

}  // namespace

std::unique_ptr<CallPart> taking_part(Call& call, Checkouts& checkouts) {
    return std::make_unique<Taking>(call, checkouts);
}

}  // namespace berm::laptop
