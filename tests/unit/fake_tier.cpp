#include "fake_tier.hpp"

#include "base/files.hpp"
#include "base/sockets.hpp"
#include "task/store/project_file.hpp"
#include "tiers/native/state_folder.hpp"

namespace berm::testing {
namespace {

using namespace protocol;

class FakeSandbox : public Sandbox {
public:
    FakeSandbox(std::pair<Fd, Fd> ends, Act act)
        : guest_(std::move(ends.first)), host_(std::move(ends.second)), act_(std::move(act)) {}

    GuestLink& guest() override { return guest_; }
    [[nodiscard]] const Features& features() const override { return features_; }
    [[nodiscard]] const Strings& notices() const override { return notices_; }
    void stop_watching_limits() override {}
    [[nodiscard]] ResourceUse resource_use() const override { return {}; }

    // The guest plays its part from the supervisor's own loop.
    void watch_limits(Loop& loop, std::function<void(const confine::LimitBreach&)> on_breach) override {
        host_.serve(loop, [this, breach = std::move(on_breach)](ToGuest& message) -> Result<> {
            if (std::holds_alternative<Stop>(message) && act_.end == Act::End::waits_for_stop) exit_command();
            if (!std::holds_alternative<Spawn>(message)) return {};
            if (!act_.output.empty()) host_.send(Data{stream_of(SessionId::main, Lane::output), act_.output});
            if (act_.end == Act::End::exits) exit_command();
            if (act_.end == Act::End::breaks_limit) breach({"the fake limit was reached", true});
            return act_.end == Act::End::vanishes ? fail("vanished") : Result<>{};
        });
    }

private:
    void exit_command() const { host_.send(Exited{SessionId::main, act_.status}); }

    GuestLink guest_;
    HostLink host_;
    Act act_;
    Features features_;
    Strings notices_;
};

Project make_project(const Path& root, const Tier& tier) {
    const auto top = root / "project";
    must(make_folders(top));
    must(make_folders(root / "home"));
    const auto git = Git::find(top).value();
    git.run({"init", "--quiet"}).value();
    git.run({"config", "user.name", "Tester"}).value();
    git.run({"config", "user.email", "tester@example.test"}).value();
    const Host host{root / "home", root / "home", root / "data", root / "settings"};
    const auto repository = Repository::around(top).value();
    return {host, top, repository, Store::of_repository(host.data, repository.common_directory), Tiers{{&tier}}};
}

}  // namespace

std::string Scene::read(const Path& file) const {
    return contents_of(files / file);
}

void Scene::write(const Path& file, std::string_view text) const {
    must(remove_tree(files / file));
    must(write_file(files / file, text));
}

Result<std::unique_ptr<Sandbox>> FakeTier::start(const Plan& plan, const Path& state,
                                                 const Starter& /*starter*/) const {
    const confine::State folders{state};
    TRY(make_folders(folders.home(), 0700));
    TRY(native::fill_workspace(plan.workspace, folders, confine::Workspace::copy));
    auto act = TRY(script({plan, folders.copy()}));
    return std::make_unique<FakeSandbox>(TRY(make_socket_pair()), std::move(act));
}

Result<ExportLink> FakeTier::run_collector(const CollectorRoot& root, const Path& state) const {
    if (loses_collector) return fail("the fake collector is gone");
    return FolderTier::run_collector(root, state);
}

OverFakeTier::OverFakeTier() : project(make_project(scratch.path(), tier)) {
    commit("state", "old");
}

LaunchRequest OverFakeTier::request_with(const Options& options) {
    return {.options = options, .command = {"work"}, .wiring = {Wire::nothing, Wire::pipe, Wire::with_output}};
}

Result<Collected> OverFakeTier::run(const Options& options) const {
    const auto configuration = TRY(configure(project, project.repository, options));
    return collect(TRY(launch_new(project, wanted(), configuration, request_with(options))));
}

Task OverFakeTier::task() const {
    return project.store.load("t").value();
}

std::string OverFakeTier::on_branch(const std::string& file) const {
    return project.repository.git.run({"cat-file", "blob", "agent/t:" + file}).value_or("(none)");
}

void OverFakeTier::commit(const Path& file, std::string_view text) const {
    const auto& repository = project.repository;
    must(remove_tree(repository.top / file));
    must(write_file(repository.top / file, text));
    repository.git.run({"add", file.str()}).value();
    repository.git.run({"commit", "--quiet", "--message", "Change " + file.str()}).value();
}

void OverFakeTier::note(const std::string& line) const {
    const auto all = notes() + line + "\n";
    must(remove_tree(scratch.path() / "notes"));
    must(write_file(scratch.path() / "notes", all));
}

std::string OverFakeTier::notes() const {
    return contents_of(scratch.path() / "notes");
}

}  // namespace berm::testing
