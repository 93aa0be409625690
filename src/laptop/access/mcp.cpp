#include "laptop/access/mcp.hpp"

#include <unistd.h>

#include "base/home_path.hpp"
#include "base/json.hpp"
#include "commands/options.hpp"
#include "git/remote.hpp"
#include "laptop/call.hpp"
#include "mcp/server.hpp"

namespace berm::laptop {
namespace {

class Rig : public mcp::Machine {
public:
    Rig(Strings options, Path directory) : options_(std::move(options)), directory_(std::move(directory)) {}

    [[nodiscard]] Strings options() const override { return options_; }

    Result<std::map<std::string, mcp::TaskStanding>> standing_of(const Strings& /*tasks*/,
                                                                 mcp::Runner& runner) override {
        const auto listed = TRY(json_from({"ls", "--json"}, runner));
        std::map<std::string, mcp::TaskStanding> all;
        for (const auto& task : array_at(listed, ""))
            all[text_at(task, "/name")] = {text_at(task, "/created"), text_at(task, "/state") == "running"};
        return all;
    }

    Result<std::string> opening_of(const std::string& task, mcp::Runner& runner) override {
        const auto places =
            TRY(TRY(runner.run({"exec", task, "--", "sh", "-c", "pwd; echo \"$HOME\""}, "", {})).succeeded());
        const auto [directory, home] = cut(places, '\n');
        directory_inside_ = directory;
        home_inside_ = trim(home);
        const auto shown = TRY(json_from({"show", task, "--json"}, runner));
        return fmt::format("started the task {} on another machine. There, {} is {}\n{}", task, directory_,
                           directory_inside_, join(strings_of(array_at(shown, "/notices")), "\n"));
    }

    Result<std::string> review_of(const std::string& task, mcp::Runner& runner) override {
        const auto review = TRY(runner.run({"review", task}, "", {}));
        // 1 says that a finding holds the work back.
        if (review.status > 1) return review.succeeded();
        return review.output + TRY(TRY(runner.run({"diff", task, "--stat"}, "", {})).succeeded());
    }

    // The agent knows the project by its path on the laptop.
    [[nodiscard]] Path path_inside(const std::string& path) const override {
        return directory_.contains(path) ? directory_inside_ / Path(path).relative_to(directory_)
                                         : expand_home(path, home_inside_);
    }

private:
    static Result<Json> json_from(const Strings& words, mcp::Runner& runner) {
        constexpr std::size_t longest = std::size_t{16} << 20U;
        auto parsed = parse_json(TRY(TRY(runner.run(words, "", {.bytes = longest})).succeeded()));
        if (!parsed) return fail("`berm {}` printed no JSON", words.front());
        return std::move(*parsed);
    }

    Strings options_;
    Path directory_;
    Path directory_inside_;
    Path home_inside_;
};

}  // namespace

Result<int> serve_mcp(const std::string& rig, const Arguments& arguments) {
    const auto host = TRY(Host::find());
    const auto named = arguments.options.last(cli::repo_option);
    const bool is_url = named && is_repository_url(*named);
    if (named && !is_url && chdir(named->c_str()) != 0)
        return fail("--repo: {} is not a folder. Give a project's folder, or a git URL", *named);
    const auto directory = TRY(real_path("."));
    const auto configuration =
        TRY(is_url ? Configuration::load(host, directory, {}, arguments.sandbox)
                   : configure(host, rig, TRY(Repository::around(directory)), arguments.sandbox));
    Strings options{"--on=" + rig};
    if (is_url) options.push_back("--repo=" + *named);
    Rig machine(options, directory);
    TRY(mcp::serve(machine, configuration.settings, arguments.sandbox));
    return 0;
}

}  // namespace berm::laptop
