// Cargo packages and workspaces.

#include "helpers/inspect/stacks.hpp"

namespace berm::stacks {
namespace {

constexpr std::size_t most_crates = 100;
constexpr std::size_t most_cargo_names = 20;

// The features that need a nightly compiler, told by their names or by `#![cfg_attr(feature = "x", feature(y))]`.
Strings nightly_features(const ProjectFiles& files, const Strings& features) {
    Strings nightly;
    const auto roots = files.text("src/lib.rs") + files.sample(files.matching("*/**/src/lib.rs"));
    for (auto rest = after(roots, "#![cfg_attr("); !rest.empty() && nightly.size() < most_crates;
         rest = after(rest, "#![cfg_attr(")) {
        const auto attribute = cut(rest, ']').first;
        if (mentions(attribute, "feature(") && !mentions(attribute, "docsrs")) append(nightly, quoted_in(attribute));
        rest.remove_prefix(attribute.size());
    }
    for (const auto& name : features) {
        if (has_word(name, "nightly unstable rustc")) nightly.push_back(name);
    }
    return nightly;
}

// The widest choice of features that CI tests with and that a stable compiler can build.
std::string feature_options(const ProjectFiles& files, const Manifest& manifest, const Strings& all_features,
                            const std::vector<Command>& commands) {
    const auto nightly = nightly_features(files, all_features);
    auto known = manifest.has("package") ? manifest.keys("features") : all_features;
    for (const auto& name : manifest.keys("dependencies")) {
        if (manifest.has(fmt::format("dependencies.{}.optional", name))) known.push_back(name);
    }
    Strings widest;
    for (const auto& command : commands) {
        if (mentions_any(join(command, " "), "nightly miri --target --no-default-features --package --manifest-path") ||
            contains(command, "-p"))
            continue;
        if (contains(command, "--all-features") && nightly.empty()) return " --all-features";
        auto names = tokens_of(join(option_values(command, "--features -F"), ","), "_-/");
        if (contains(command, "--all-features") && contains(known, "full")) names = {"full"};
        const auto is_usable = [&](const std::string& name) {
            return is_plain_name(name) && contains(known, name) && !contains(nightly, name);
        };
        if (names.size() > widest.size() && names.size() <= most_cargo_names && std::ranges::all_of(names, is_usable))
            widest = names;
    }
    return widest.empty() ? "" : " --features " + join(widest, ",");
}

}  // namespace

std::optional<Stack> cargo_stack(const ProjectFiles& files, const std::vector<CiJob>& ci) {
    if (!files.has("Cargo.toml")) return std::nullopt;
    const auto manifest = files.toml("Cargo.toml");
    Stack stack{.family = "rust", .name = "Cargo", .setup = {"cargo fetch"}, .allow = {"@crates"}};
    expect_program(stack, "cargo");
    auto commands = commands_with(ci, "cargo test");
    append(commands, commands_with(ci, "cargo nextest"));
    commands.resize(std::min(commands.size(), most_cargo_names));
    const bool tests_all_members = manifest.has("workspace") && !manifest.has("workspace.default-members");
    const auto members = manifest.values("workspace.members");
    Strings member_globs;
    for (const auto& member : members) {
        if (member_globs.size() < most_crates)
            member_globs.push_back("/" + (Path(member) / "Cargo.toml").normal().str());
    }
    auto crates = files.matching("/Cargo.toml " + join(member_globs, " "));
    crates.resize(std::min(crates.size(), most_crates));
    Strings left_out_by_ci;
    for (const auto& command : commands) append(left_out_by_ci, option_values(command, "--exclude"));
    Strings features;
    Strings excluded;
    bool uses_github = false;
    for (const auto& path : crates) {
        const auto crate = files.toml(path);
        const auto name = crate.value("package.name");
        append(features, crate.keys("features"));
        for (const auto* table : {"dependencies", "dev-dependencies", "workspace.dependencies", "patch"})
            uses_github = uses_github || mentions(crate.value(table), "github.com/");
        if (!path.parent().empty() && is_plain_name(name) && excluded.size() < most_cargo_names &&
            (has_word(path.str(), "fuzz afl bench benches benchmarks") || contains(left_out_by_ci, name)))
            excluded.push_back(name);
        for (const auto& at : crate.keys("test")) {
            if (stack.test_places.size() >= most_crates) break;
            const auto test = (path.parent() / crate.value(fmt::format("test.{}.path", at))).normal();
            if (is_plain_path(test.str()) && files.has(test) && !is_one_of(test.name(), "lib.rs main.rs"))
                stack.test_places.push_back(test.str());
        }
    }
    std::string command = "cargo test --offline --no-fail-fast";
    if (tests_all_members) command += " --workspace";
    for (const auto& name : tests_all_members ? excluded : Strings{}) command += " --exclude " + name;
    stack.suites = {command + feature_options(files, manifest, features, commands)};
    stack.has_tests = !files.matching("**/tests/*.rs").empty() ||
                      mentions_any(files.sample(files.matching("*.rs")), "#[test] ::test] cfg(test) ```");
    if (uses_github) allow_for(stack, "@github", "Cargo.toml has a dependency from there");
    if (files.has("rust-toolchain.toml") || files.has("rust-toolchain"))
        stack.notices.emplace_back(
            "the project names its Rust toolchain. If that is not installed, rustup downloads it in setup");
    return stack;
}

}  // namespace berm::stacks
