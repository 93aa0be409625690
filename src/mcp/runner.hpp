#pragma once

// Runs berm's own commands as processes, so that an MCP tool can do nothing that the command line cannot.

#include "base/loop.hpp"
#include "base/process.hpp"

namespace berm::mcp {

// One berm command, with pipes.
struct Running {
    Child process;
    Fd output;
    Fd errors;
};

struct Ran {
    int status = 0;
    std::string output;
    std::string errors;
    bool is_whole = true;  // if not, the middle of a stream was dropped

    [[nodiscard]] Result<std::string> succeeded() const {
        return status == 0 ? Result<std::string>(output) : fail("{}", trim(errors));
    }
};

class Runner {
public:
    // Every command gets `options`.
    Runner(Loop& loop, Strings options) : loop_(loop), options_(std::move(options)) {}

    [[nodiscard]] Result<Running> start(const Strings& arguments, const Fd& input, bool as_one_stream = false) const;

    struct Bounds {
        Duration time = std::chrono::minutes(2);
        std::size_t bytes = 100'000;  // of each stream
        bool first_line_only = false;
        bool as_one_stream = false;
    };
    // The error has the code ETIMEDOUT, and what was printed so far, once the time is up.
    Result<Ran> collect(Running& running, const Bounds& bounds);
    Result<Ran> run(const Strings& arguments, std::string_view input, const Bounds& bounds);

    void begin() { cancelled_ = false; }
    void cancel() { cancelled_ = true; }

private:
    Loop& loop_;
    Strings options_;
    bool cancelled_ = false;
};

}  // namespace berm::mcp
