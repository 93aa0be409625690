#include "laptop/access/init.hpp"

#include "commands/starter_files.hpp"
#include "laptop/loan/trust.hpp"
#include "toml/toml_file.hpp"

namespace berm::laptop {
namespace {

using namespace protocol;

class Starting : public CallPart {
public:
    explicit Starting(Call& call) : call_(call) {}

    // The rig gets the two texts as the command's words. An empty one was not written.
    Result<> prepare() override {
        if (!call_.repository)
            return fail("`berm init` writes into a checkout of yours. Clone the project, and run it there");
        const auto keep_in = [](std::string& kept) {
            return [&kept](const std::string& text) -> Result<> {
                kept = text;
                return {};
            };
        };
        const auto read = [this]() -> Result<std::optional<ProjectFile>> {
            const auto text = TRY(read_settings_file(path()));
            return text ? std::optional(ProjectFile{*text, *text == project_file_}) : std::nullopt;
        };
        TRY(call_.channel.send(AskForTools{}));
        const auto answer = TRY(call_.channel.receive());
        const auto* tools = std::get_if<InstalledTools>(&answer);
        if (tools == nullptr) return unexpected(answer);
        TRY(cli::write_starter_files(*tools, call_.repository->top, call_.arguments.options,
                                     {keep_in(project_file_), keep_in(devcontainer_), read}));
        call_.arguments.command = {project_file_, devcontainer_};
        // Every word of the text is this berm's own.
        return project_file_.empty() ? Result<>{} : trust_project_file(call_, project_file_);
    }

    Result<bool> handle(FromRig& message) override {
        if (!std::holds_alternative<TurnDevcontainerOff>(message) || project_file_.empty()) return false;
        const auto text = std::exchange(project_file_, {});
        TRY(cli::turn_devcontainer_off_in(path(), text));
        TRY(trust_project_file(call_, cli::with_devcontainer_off(text)));
        TRY(call_.channel.send(Done{}));
        return true;
    }

private:
    [[nodiscard]] Path path() const { return call_.repository.value().top / project_file_name; }

    Call& call_;
    std::string project_file_;
    std::string devcontainer_;
};

}  // namespace

std::unique_ptr<CallPart> init_part(Call& call) {
    return std::make_unique<Starting>(call);
}

}  // namespace berm::laptop
