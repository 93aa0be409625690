#pragma once

// The rig's half of lent_context.hpp: puts what the laptop has gathered where the agent looks for it.

#include "agents/agent_setup.hpp"

namespace berm::agents {

class Borrowing {
public:
    Borrowing(AgentSetup& setup, const LentContext& lent);

    // In place of `bring_home`. A guard that would not work on this machine is an error.
    Result<> bring_home(const std::string& rules);
    // Each is NAME=VALUE.
    [[nodiscard]] Strings tuning_variables() const { return list("/tuning"); }
    [[nodiscard]] Json servers() const { return moved(array_at(about_, "/servers")); }
    [[nodiscard]] Result<std::optional<Memory>> memory() const;

private:
    // These spell the laptop's project and home as the sandbox has them.
    [[nodiscard]] std::string moved(std::string_view text) const;
    [[nodiscard]] Json moved(const Json& value) const;
    [[nodiscard]] Json moved(const boost::json::array& list) const { return moved(Json(list)); }
    [[nodiscard]] Strings list(std::string_view pointer) const;

    [[nodiscard]] bool is_hidden(const Path& inside) const;
    Result<> put(const Path& inside, const std::string& content, mode_t mode);
    Result<> bring_file(const Path& on_laptop, std::string_view stored);
    void bring_settings(const Path& file, std::string_view stored);
    Result<> check_hooks();

    AgentSetup& setup_;
    const LentContext& lent_;
    Json about_;
    Path home_;  // the laptop's, as is the next
    Path project_;
    std::vector<std::pair<std::string, std::string>> moves_;
    bool has_signed_hooks_ = false;
};

}  // namespace berm::agents
