#include "agents/agent_setup.hpp"
#include "agents/secret_text.hpp"
#include "agents/settings_file.hpp"
#include "boundary/view/secret_files.hpp"

namespace berm::agents {
namespace {

constexpr std::size_t most_files = 5000;
constexpr std::size_t most_bytes = std::size_t{32} << 20U;
constexpr std::size_t deepest = 12;
// These folders are not copied, since an agent makes or installs them for itself.
constexpr std::array passed_over{".git", "node_modules", ".venv", "__pycache__", ".system"};

class Copier {
public:
    explicit Copier(AgentSetup& setup) : setup_(setup) {}

    // Links are followed, as dotfile managers make them.
    void copy(const Path& source, const Path& target) {
        const auto real = real_path(source);
        const auto status = real ? status_of(*real) : std::nullopt;
        if (!status || contains(passed_over, source.name())) return;
        const auto leads_back = [&](const Path& entered) { return real->contains(entered); };
        if (S_ISDIR(status->st_mode) ? leads_back(setup_.host.home) || std::ranges::any_of(entered_, leads_back)
                                     : !S_ISREG(status->st_mode)) {
            odd_.push_back(target.str());
        } else if (S_ISDIR(status->st_mode) && entered_.size() < deepest && ++entries_ <= most_files) {
            entered_.push_back(*real);
            for (const auto& name : names_in(*real)) copy(*real / name, target / name);
            entered_.pop_back();
        } else if (looks_secret(*real) || looks_secret(source)) {
            secret_.push_back(target.str());
        } else if (!S_ISREG(status->st_mode) || ++entries_ > most_files || bytes_ + status->st_size > most_bytes) {
            too_much_.push_back(target.str());
        } else {
            bytes_ += status->st_size;
            setup_.plan.home_files.push_back({target, text_of_file(*real, target), status->st_mode & 0755});
        }
    }

    std::string text_of_file(const Path& source, const Path& target) {
        auto text = contents_of(source);
        if (contains(text, '\0')) return text;
        auto clean = without_secrets(text);
        if (clean != text) secret_.push_back("part of " + target.str());
        return clean;
    }

    void copy_settings(const Path& file, const Strings& names, bool only_those) {
        const auto& agent = setup_.agent;
        Strings unread;
        auto read = read_agent_settings(agent.on_host(setup_.host, file), &unread);
        for (const auto& name : unread) odd_.push_back(fmt::format("{} in {}", name, file));
        if (!read) return setup_.notices.push_back(read.error().message + ", so the agent starts without it");
        auto settings = only_those ? Json(boost::json::object()) : *read;
        for (const auto& name : names) {
            if (!only_those) remove_setting(settings, name);
            if (const auto* value = read->get_object().if_contains(name); value != nullptr && only_those)
                settings.get_object()[name] = *value;
        }
        if (file == Path(agent.mcp.file)) remove_setting(settings, agent.mcp.key);
        for (const auto& name : remove_secret_settings(settings))
            secret_.push_back(fmt::format("{} in {}", name, file));
        if (!settings.get_object().empty()) setup_.settings_files[file] = std::move(settings);
    }

    void report() {
        if (!secret_.empty())
            setup_.notices.push_back("left out of the agent's home, as it may hold a secret: " + some_of(secret_));
        if (!odd_.empty())
            setup_.notices.push_back("left out of the agent's home, as berm cannot copy it: " + some_of(odd_));
        if (!too_much_.empty())
            setup_.notices.push_back("left out of the agent's home, as past 5,000 files or 32M: " + some_of(too_much_));
    }

private:
    AgentSetup& setup_;
    std::size_t entries_ = 0;
    std::size_t bytes_ = 0;
    Strings secret_;
    Strings too_much_;
    Strings odd_;
    std::vector<Path> entered_;
};

}  // namespace

void bring_home(AgentSetup& setup, const std::string& rules) {
    const auto& agent = setup.agent;
    Copier copier(setup);
    for (const Path path : agent.copied) copier.copy(agent.on_host(setup.host, path), path);
    for (const auto& [file, names] : agent.settings_without) copier.copy_settings(file, names, false);
    for (const auto& [file, names] : agent.settings_only) copier.copy_settings(file, names, true);
    if (!agent.instructions.empty()) {
        const auto own = copier.text_of_file(agent.on_host(setup.host, agent.instructions), agent.instructions);
        setup.plan.home_files.push_back({agent.instructions, own.empty() ? rules : own + "\n\n" + rules});
    }
    copier.report();
}

}  // namespace berm::agents
