#include "tiers/oci/container.hpp"

#include <poll.h>

#include "boundary/git/git.hpp"
#include "boundary/sandbox/guest_settings.hpp"

namespace berm::oci {

Result<Path> find_engine(const std::string& program, std::string_view package) {
    if (const auto found = find_program(program, safe_search_path())) return real_path(*found);
    return fail("`{}` is not on your PATH. Install {}, or choose another tier with --isolation", program, package);
}

Plan with_user(Plan plan, uid_t uid, gid_t gid) {
    for (auto& file : plan.system_files) {
        if (uid == plan.user.uid) break;
        if (file.path == "/etc/passwd")
            file.content.insert(
                0, fmt::format("{}:x:{}:{}::{}:{}\n", plan.user.name, uid, gid, plan.home, plan.user.shell));
        if (file.path == "/etc/group") file.content.insert(0, fmt::format("{}:x:{}:\n", plan.user.name, gid));
    }
    return plan;
}

protocol::Configure container_settings(const Plan& plan, const confine::Root& root, confine::Workspace kind) {
    auto settings = confine::guest_settings(plan, root, true);
    settings.mend_renames = kind == confine::Workspace::overlay;
    const auto mask = umask(0);
    umask(mask);
    settings.first_steps = {.in_container = true, .umask = mask};
    return settings;
}

Result<EngineLog> EngineLog::make(std::string engine) {
    EngineLog log;
    log.engine_ = std::move(engine);
    log.ends_ = TRY(make_socket_pair());
    return log;
}

Error EngineLog::explain(const Error& error) const {
    if (error.code != EPIPE && error.code != ETIMEDOUT) return error;
    // An engine may close the guest's stream before it says why.
    const auto said = wait_for(ends_.first.get(), POLLIN, 500) ? read_some(ends_.first.get()).value_or("") : "";
    const auto what =
        error.code == EPIPE ? fmt::format("{} ended", engine_) : fmt::format("{}: {}", engine_, error.message);
    return {said.empty() ? what : fmt::format("{}. It said: {}", what, last_lines(said)), error.code};
}

}  // namespace berm::oci
