#include "planner/environment.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "base/files.hpp"
#include "base/process.hpp"
#include "boundary/view/variables.hpp"
#include "settings/env_file.hpp"

namespace berm {
namespace {

Result<std::string> read_env_file(const Path& path) {
    constexpr std::size_t largest = 1U << 20U;
    const auto file = TRY(open_file(path, O_RDONLY));
    std::string text;
    while (text.size() <= largest) {
        const auto piece = read_some(file.get());
        if (!piece) return system_failure("read", path.str());
        if (piece->empty()) return text;
        text += *piece;
    }
    return fail("{} is over 1M, too large for an environment. Show it as a file with --copy", path);
}

// An entry is NAME=VALUE, or a NAME whose value is the host's.
Result<> assign(Variables& variables, const std::string& entry) {
    constexpr std::size_t longest_that_exec_takes = (128 * 1024) - 1;
    const std::string name(cut(entry, '=').first);
    if (!is_variable_name(name)) return fail("'{}' is not a variable's name. Use letters, digits and '_'", name);
    if (entry.size() > longest_that_exec_takes)
        return fail("the value of {} is over 128K. Pass it in a file, with --copy", name);
    if (name.size() == entry.size() && std::getenv(name.c_str()) == nullptr) {
        return fail("{0} is not set on the host. Export it, or give it a value: {0}=VALUE", name);
    }
    variables[name] = name.size() == entry.size() ? environment_variable(name) : entry.substr(name.size() + 1);
    return {};
}

// From an image or a devcontainer, which may be hostile.
Result<> add_described(Variables& variables, const Configuration& configuration, const Plan& plan) {
    constexpr std::size_t most_in_all = std::size_t{512} * 1024;
    std::size_t size = 0;
    const auto set = [&](std::string_view name, std::string_view value) -> Result<> {
        size += name.size() + value.size();
        if (size > most_in_all)
            return fail("the variables of the image and the devcontainer are over {} in all", Bytes{most_in_all});
        return may_be_described(name) ? assign(variables, fmt::format("{}={}", name, value)) : Result<>{};
    };
    for (const auto& entry : plan.image ? plan.image->environment : Strings{})
        TRY(set(cut(entry, '=').first, cut(entry, '=').second));
    const auto value_of = [&](std::string_view kind, std::string_view argument) -> std::optional<std::string> {
        const auto [other, otherwise] = cut(argument, ':');
        if (kind != "containerEnv" || size > most_in_all) return std::nullopt;
        const auto found = variables.find(other);
        auto value = found != variables.end() ? found->second : std::string(otherwise);
        size += value.size();
        return value;
    };
    for (const auto& entry : configuration.devcontainer ? configuration.devcontainer->environment : Strings{})
        TRY(set(cut(entry, '=').first, with_variables(cut(entry, '=').second, value_of)));
    return {};
}

}  // namespace

Result<> plan_environment(const Configuration& configuration, Plan& plan, const Strings& own) {
    const auto& settings = configuration.settings;
    auto variables = inherited_variables(plan);
    const auto before = variables;
    TRY(add_described(variables, configuration, plan));
    const auto described = variables;
    for (const auto& entry : own) TRY(assign(variables, entry));
    for (const auto& file : settings.env_files) {
        const auto text = TRY(read_env_file(file));
        for (const auto& entry : TRY(parse_env_file(text, file))) {
            if (auto set = assign(variables, entry); !set) return fail("{}: {}", file, set.error().message);
        }
    }
    for (const auto& entry : settings.env) {
        if (auto set = assign(variables, entry); !set) return fail("--env: {}", set.error().message);
    }
    // An env file may well hold the real key too.
    for (const auto& secret : plan.gateway.secrets) variables[secret.name] = secret.placeholder;
    for (const auto& [name, value] : variables) {
        plan.environment.push_back(fmt::format("{}={}", name, value));
        const auto is_in = [&, &key = name, &text = value](const Variables& some) {
            return some.contains(key) && some.at(key) == text;
        };
        if (is_in(described) && !is_in(before)) plan.described_variables.push_back(name);
    }
    return {};
}

}  // namespace berm
