// Go modules and workspaces.

#include "helpers/inspect/stacks.hpp"

namespace berm::stacks {
namespace {

constexpr std::size_t most_go_modules = 20;

Strings modules_of_workspace(const ProjectFiles& files) {
    Strings modules;
    const auto text = files.has_unignored("go.work") ? files.text("go.work") : "";
    for (const auto line : split(text, '\n')) {
        if (mentions(line, "=>")) continue;
        for (const auto& word : tokens_of(line.substr(0, line.find("//")), "_-./")) {
            const auto folder = Path(word).normal();
            if (modules.size() < most_go_modules && is_plain_path(word) && files.has(folder / "go.mod"))
                add_once(modules, folder.empty() || word == "." ? "./..." : "./" + folder.str() + "/...");
        }
    }
    return modules;
}

}  // namespace

std::optional<Stack> go_stack(const ProjectFiles& files) {
    const auto workspace = modules_of_workspace(files);
    if (!files.has("go.mod") && workspace.empty()) return std::nullopt;
    Stack stack{.family = "go", .name = "Go", .allow = {"@go"}};
    expect_program(stack, "go");
    const auto tests = files.matching("*_test.go");
    stack.has_tests = !tests.empty();
    if (!files.has_unignored("vendor/modules.txt")) stack.setup = {"go mod download"};
    // Every clean room would otherwise compile the standard library. Building also fetches go.mod's toolchain.
    stack.setup.emplace_back(mentions(files.sample(files.matching("*.go")), "\"net/http") ? "go build testing net/http"
                                                                                          : "go build testing");
    stack.suites = {"go test " + (workspace.empty() ? "./..." : join(workspace, " "))};
    if (!workspace.empty()) return stack;
    for (const auto& path : files.matching("*/**/go.mod")) {
        const auto folder = path.parent();
        if (stack.suites.size() >= most_go_modules) break;
        if (is_incidental(path) || !is_plain_path(folder.str()) || folder.str().starts_with('_') ||
            std::ranges::none_of(tests, [&](const Path& test) { return folder.contains(test); }))
            continue;
        // Without a `replace`, the module would test a released copy of the project.
        if (!mentions(files.text(path), "=> ..")) {
            stack.notices.push_back(
                fmt::format("verify leaves out the module in {}, which does not use this checkout's code", folder));
            continue;
        }
        stack.setup.push_back(fmt::format("(cd {} && go mod download)", folder));
        stack.suites.push_back(fmt::format("cd {} && go test ./...", folder));
    }
    return stack;
}

}  // namespace berm::stacks
