#pragma once

// The tools that `berm mcp` offers. No tool takes an option of the sandbox, answers a question or merges, and each
// reaches only the tasks that this server started.

#include "base/json.hpp"
#include "mcp/runner.hpp"
#include "task/store/project.hpp"

namespace berm::mcp {

class Tools {
public:
    Tools(const Project& project, const Options& options, Runner& runner)
        : project_(project), options_(options), runner_(runner) {}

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
    Result<std::string> task_of(const Json& arguments) const;
    Result<std::string> running_task_of(const Json& arguments) const;
    Result<std::string> load(const std::string& task, const std::string& path);
    Result<> save(const std::string& task, const std::string& path, std::string_view content);

    const Project& project_;
    const Options& options_;
    Runner& runner_;
    Strings own_;                               // the latest last
    std::map<std::string, Timestamp> created_;  // since a name can be used again
    std::map<std::string, Started> running_;
};

}  // namespace berm::mcp
