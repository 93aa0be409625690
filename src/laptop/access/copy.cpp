#include "laptop/access/copy.hpp"

#include "commands/copy/host_end.hpp"
#include "commands/options.hpp"
#include "laptop/access/host_files.hpp"

namespace berm::laptop {
namespace {

using namespace protocol;

class Copying : public CallPart {
public:
    explicit Copying(Call& call) : call_(call), typed_(cli::TypedCopy::of(call.arguments)) {}

    Result<> prepare() override {
        end_.emplace(TRY(withheld_in(call_, typed_.secrets)));
        if (typed_.is_inward) source_ = TRY(end_->admit(typed_.on_host));
        return {};
    }

    Result<bool> handle(FromRig& message) override {
        if (!std::holds_alternative<BeginCopy>(message) || std::exchange(has_begun_, true)) return false;
        TRY(typed_.is_inward ? send() : receive());
        return true;
    }

    Result<int> finish(Result<int> outcome) override {
        if (end_ && outcome == 0) end_->say_what_was_left_out();
        return outcome;
    }

private:
    Result<> send() {
        TRY(call_.channel.send(CopySource{source_, is_folder(source_), end_.value().withheld().worktrees()}));
        return end_.value().send(source_, [this](const TreeMessage& message) {
            return std::visit([this](const auto& part) { return call_.channel.send(part); }, message);
        });
    }

    Result<> receive() {
        TRY(end_.value().receive(typed_, [this](const transfer::Sink& sink) -> Result<> {
            while (true) {
                auto message = TRY(call_.channel.receive());
                const auto part = narrowed<TreeMessage>(message);
                if (part) TRY(sink(*part));
                if (!part || std::holds_alternative<Done>(*part)) return {};
            }
        }));
        return call_.channel.send(Done{});
    }

    Call& call_;
    cli::TypedCopy typed_;
    std::optional<cli::HostEnd> end_;
    Path source_;
    bool has_begun_ = false;
};

}  // namespace

std::unique_ptr<CallPart> copy_part(Call& call) {
    return std::make_unique<Copying>(call);
}

}  // namespace berm::laptop
