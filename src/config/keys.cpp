#include "config/keys.hpp"

#include <numeric>

#include "config/command_presets.hpp"
#include "config/env_file.hpp"
#include "config/network_options.hpp"
#include "config/path_presets.hpp"
#include "config/planner.hpp"
#include "rules/commands/patterns.hpp"
#include "rules/globs.hpp"
#include "rules/image_name.hpp"
#include "rules/isolation.hpp"
#include "rules/task_name.hpp"

namespace berm {
namespace {

using Rank = Result<std::uint64_t>;
using enum Key::Shape;
using enum Key::Effect;

template <auto Parse>
Rank checked_by(std::string_view value) {
    TRY(Parse(value));
    return 0U;
}

template <auto Parse>
Rank ranked_by(std::string_view value) {
    const auto parsed = TRY(Parse(value));
    if constexpr (std::is_same_v<decltype(parsed), const Bytes>) {
        return parsed.count;
    } else if constexpr (requires { parsed.count(); }) {
        return static_cast<std::uint64_t>(parsed.count());
    } else {
        return static_cast<std::uint64_t>(parsed);
    }
}

template <Permit How>
Rank hosts(std::string_view value) {
    TRY(rules_for(value, How, "/nonexistent"));
    return 0U;
}

Rank any_text(std::string_view value) {
    if (trim(value).empty()) return fail("it is empty. Give a value, or remove the key");
    return 0U;
}

Rank truth(std::string_view value) {
    return value == "true" ? 1U : 0U;
}

Rank falsehood(std::string_view value) {
    return value == "true" ? 0U : 1U;
}

Rank variable(std::string_view value) {
    if (!is_variable_name(cut(value, '=').first)) return fail("give NAME=VALUE, or a NAME whose value is the host's");
    return 0U;
}

Rank secret(std::string_view value) {
    const auto [name, host] = cut(value, '@');
    if (!is_variable_name(name) || host.empty())
        return fail("give NAME@HOST. The value comes from the host's variable NAME, never from a file");
    return checked_by<HostPattern::parse>(host);
}

Rank command_pattern(std::string_view value) {
    TRY(normal_pattern(value, built_in_command_rules().programs));
    return 0U;
}

Rank built_in_rule(std::string_view value) {
    Strings names;
    for (const auto& rule : built_in_command_rules().rules) names.push_back(rule.name);
    if (contains(names, value)) return 0U;
    return fail("there is no built-in rule '{}'. The nearest is '{}'; `berm explain` lists them", value,
                nearest(value, names));
}

Rank leniency(std::string_view value) {
    return static_cast<std::uint64_t>(Answer::never) - static_cast<std::uint64_t>(TRY(parse_answer(value)));
}

Rank host_leniency(std::string_view value) {
    const auto answer = parse_answer(value).value_or(Answer::allow);
    if (answer == Answer::allow) return fail(R"(give "never" or "ask". Hosts are allowed by name, in network.allow)");
    return leniency(value);
}

constexpr std::array keys{
    Key{"agent", "agent", one, loosens, any_text, "runs, with your key for it, the agent"},
    Key{"mcp", "mcp", list, loosens, any_text, "gives agents your MCP server"},
    Key{"setup", "setup", one, loosens, any_text, "prepares each task with"},
    Key{"verify", "verify", one, gate, any_text, "judges results with"},
    Key{"setup_inputs", "setup-input", list, tightens, checked_by<Globs::check>, ""},
    Key{"verify_timeout", "verify-timeout", one, loosens, checked_by<parse_duration>, "lets verification take"},
    Key{"max_rounds", "max-rounds", one, loosens, checked_by<parse_count>,
        "gives each step of a loop this many rounds:"},
    Key{"steps", "steps", paths, loosens, any_text, "gives a loop the prompts in"},
    Key{"services", "service", list, loosens, any_text, "starts in each sandbox:"},
    Key{"freeze", "freeze", list, tightens, checked_by<check_glob_or_preset>, ""},
    Key{"tests", "tests", list, tightens, checked_by<check_glob_or_preset>, ""},
    Key{"hold_out", "hold-out", list, tightens, checked_by<check_held_out>, ""},
    Key{"known_failing", "known-failing", list, loosens, any_text, "lets work pass though it fails the test"},
    Key{"test_reports", "test-report", list, loosens, checked_by<Globs::check>, "believes the test reports in"},
    Key{"repeat_budget", "repeat-budget", one, loosens, checked_by<parse_patience>, "repeats tests for up to"},
    Key{"hide", "hide", list, tightens, checked_by<Globs::check>, ""},
    Key{"env", "env", list, loosens, variable, "sets, or takes from your environment,"},
    Key{"env_file", "env-file", paths, loosens, any_text, "gives tasks the variables in"},
    Key{"copy", "copy", paths, loosens, any_text, "lets tasks read"},
    Key{"carry", "carry", paths, loosens, any_text, "lets tasks read the ignored"},
    Key{"branches", "branch", list, loosens, any_text, "lets tasks read the branches"},
    Key{"isolation", "isolation", one, loosens, any_text, "picks the isolation tier"},
    Key{"min_isolation", "min-isolation", one, tightens, checked_by<parse_isolation>, ""},
    Key{"runtime", "runtime", one, loosens, checked_by<check_plain_name>, "starts containers with the runtime"},
    Key{"image", "image", one, loosens, checked_by<ImageSource::parse>, "fetches, with your logins, the image"},
    Key{"packages", "package", list, loosens, checked_by<check_plain_name>, "adds to the image the package"},
    Key{"devcontainer", "devcontainer", one, gate, any_text, "reads the devcontainer"},
    Key{"docker", "docker", flag, ranked, truth, "lets tasks run containers in your engine:"},
    Key{"root", "root", flag, ranked, truth, "makes tasks root of a virtual machine:"},
    Key{"untrusted", "untrusted", flag, ranked, falsehood, "drops the precautions for strangers' code: untrusted ="},
    Key{"user_namespaces", "user-namespaces", flag, ranked, truth, "exposes more of the kernel:"},
    Key{"name", "name", one, loosens, checked_by<TaskName::parse>, "names every task"},
    Key{"from", "from", one, loosens, any_text, "starts tasks at"},
    Key{"rm", "rm", flag, ranked, truth, "throws every task's work away:"},
    Key{"detach", "detach", flag, ranked, truth, "runs tasks in the background:"},
    Key{"ask_timeout", "ask-timeout", one, loosens, checked_by<parse_patience>, "lets a question wait for"},
    Key{"notify", "notify", one, users_only, nullptr, "runs on the host"},
    Key{"network.allow", "allow", list, loosens, hosts<Permit::everything>, "lets tasks reach"},
    Key{"network.allow_read", "allow-read", list, loosens, hosts<Permit::download>, "lets tasks download from"},
    Key{"network.allow_private", "allow-private", list, loosens, hosts<Permit::private_addresses>,
        "lets tasks reach, even on your private network,"},
    Key{"network.unlisted", "unlisted-hosts", one, ranked, host_leniency, "for other hosts, answers"},
    Key{"network.secrets", "secret", list, loosens, secret, "sends the value of your variable to a host:"},
    Key{"network.host_ports", "host-port", list, loosens, checked_by<parse_port>, "opens this machine's port"},
    Key{"network.publish", "publish", list, loosens, checked_by<PublishedPort::parse>, "serves on this machine's port"},
    Key{"network.local_model", "local-model", one, loosens, any_text, "lets tasks use the model"},
    Key{"network.model_url", "model-url", one, loosens, checked_by<Url::parse>, "sends prompts to"},
    Key{"commands.never", "never-commands", list, tightens, command_pattern, ""},
    Key{"commands.ask", "ask-commands", list, tightens, command_pattern, ""},
    Key{"commands.allow", "allow-commands", list, listing, command_pattern, "allows the command"},
    Key{"commands.unlisted", "unlisted-commands", one, ranked, leniency, "for unlisted commands, answers"},
    Key{"commands.without", "without-rules", list, loosens, built_in_rule, "turns off the built-in rule"},
    Key{"kubernetes.namespace", "namespace", one, loosens, checked_by<check_object_name>, "runs pods in the namespace"},
    Key{"kubernetes.guest_image", "guest-image", one, users_only, checked_by<ImageName::parse>,
        "is what takes a pod's network away"},
    Key{"kubernetes.layer_cache", "layer-cache", one, users_only, checked_by<check_object_name>,
        "holds other projects"},
    Key{"kubernetes.pod_timeout", "pod-timeout", one, loosens, checked_by<parse_duration>, "waits for a pod for"},
    Key{"kubernetes.checkpoint", "checkpoint", one, loosens, checked_by<parse_duration>,
        "copies a pod's work out every"},
    Key{"limits.cpus", "cpus", one, ranked, ranked_by<parse_cores>, "raises the cores to"},
    Key{"limits.memory", "memory", one, ranked, ranked_by<parse_size>, "raises the memory to"},
    Key{"limits.pids", "pids", one, ranked, ranked_by<parse_count>, "raises the processes to"},
    Key{"limits.disk", "disk", one, ranked, ranked_by<parse_size>, "raises the disk to"},
    Key{"limits.image", "image-limit", one, loosens, checked_by<parse_size>, "takes images of up to"},
    Key{"limits.io", "io", one, ranked, ranked_by<parse_size>, "raises the disk's rate to"},
    Key{"limits.timeout", "timeout", one, ranked, ranked_by<parse_duration>, "raises the time limit to"},
};

std::size_t edit_distance(std::string_view one_text, std::string_view other) {
    std::vector<std::size_t> row(other.size() + 1);
    std::iota(row.begin(), row.end(), 0U);
    for (const char letter : one_text) {
        auto diagonal = row[0]++;
        for (std::size_t at = 1; at < row.size(); ++at) {
            const auto replaced = diagonal + (letter == other[at - 1] ? 0 : 1);
            diagonal = std::exchange(row[at], std::min({row[at] + 1, row[at - 1] + 1, replaced}));
        }
    }
    return row.back();
}

const Key* find_key(std::string_view wanted, const char* Key::* field) {
    const auto* found = std::ranges::find(keys, wanted, field);
    return found == keys.end() ? nullptr : found;
}

}  // namespace

std::span<const Key> all_keys() {
    return keys;
}

const Key* key_named(std::string_view name) {
    return find_key(name, &Key::name);
}

const Key* key_of_option(std::string_view option) {
    return find_key(option, &Key::option);
}

std::string nearest(std::string_view typed, const Strings& known) {
    const auto whole = lower_case(typed.substr(0, 100));
    const auto last_part = [](std::string_view name) { return name.substr(name.rfind('.') + 1); };
    // A key is often right, and in the wrong table.
    return *std::ranges::min_element(known, {}, [&](const std::string& name) {
        const auto distance = edit_distance(whole, name);
        return std::pair{std::min(distance, edit_distance(last_part(whole), last_part(name))), distance};
    });
}

}  // namespace berm
