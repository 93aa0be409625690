#include "cli/commands/commands.hpp"
#include "mcp/server.hpp"

namespace berm::cli {
namespace {

Result<int> serve(const Arguments& arguments) {
    if (arguments.sandbox.has(setting::mcp)) return fail("--mcp is for an agent inside a sandbox. Leave it out");
    TRY(mcp::serve(TRY(Project::here()), arguments.sandbox, release_version));
    return 0;
}

}  // namespace

Handlers mcp_handlers() {
    return {{"mcp", serve}};
}

}  // namespace berm::cli
