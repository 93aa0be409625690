#pragma once

// The tools that `berm mcp` offers. No tool takes an option of the sandbox, answers a question or merges, and each
// reaches only the tasks that this server started.

#include "base/json.hpp"
#include "mcp/machine.hpp"
#include "settings/settings.hpp"

namespace berm::mcp {

class Tools {
public:
    Tools(Machine& machine, const Options& options, Runner& runner)
        : machine_(machine), options_(options), runner_(runner) {}

    static boost::json::array describe();
    static bool has(std::string_view name);
    Result<std::string> call(std::string_view name, const Json& arguments);
    void finish_all();

    Result<std::string> start_task(const Json& arguments);
    Result<std::string> run_command(const Json& arguments);
    Result<std::string> read_file(const Json& arguments);
    Result<std::string> write_file(const Json& arguments);
    Result<std::string> edit_file(const Json& arguments);
    Result<std::string> show_diff(const Json& arguments);
    Result<std::string> show_review(const Json& arguments);
    Result<std::string> finish_task(const Json& arguments);

private:
    // A task lives until its input is closed, so it ends, with its work kept, however this server does.
    struct Started {
        Running run;
        Fd input;
    };

    void forget_what_ended();
    [[nodiscard]] std::string path_in(const Json& arguments) const;
    Result<std::string> finish(const std::string& name, Started& started);
    Result<std::string> task_of(const Json& arguments) const;
    Result<std::string> running_task_of(const Json& arguments) const;
    Result<std::string> load(const std::string& task, const std::string& path);
    Result<> save(const std::string& task, const std::string& path, std::string_view content);

    Machine& machine_;
    const Options& options_;
    Runner& runner_;
    Strings own_;  // the latest last
    std::map<std::string, std::string> created_;
    std::map<std::string, Started> running_;
};

}  // namespace berm::mcp
