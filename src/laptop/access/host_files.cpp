#include "laptop/access/host_files.hpp"

#include "laptop/git/note.hpp"
#include "settings/path_presets.hpp"

namespace berm::laptop {

using cli::Withheld;

Result<Withheld> withheld_in(const Call& call, Withheld::Secrets secrets) {
    if (!call.repository) return Withheld(call.host, secrets);
    const auto rules_of = [&](const Repository& repository, const std::vector<Strings>& more) -> Result<Withheld> {
        std::vector<Globs> hidden{hidden_by(TRY(configure(call, repository, {})).settings, repository.top)};
        for (const auto& lines : TRY(Note::open(call.host, call.rig, repository)).hidden) hidden.emplace_back(lines);
        for (const auto& lines : more) hidden.emplace_back(lines);
        return Withheld::in(call.host, repository, repository.top, std::move(hidden), secrets);
    };
    auto withheld = TRY(rules_of(*call.repository, {}));
    const auto note = TRY(Note::open(call.host, call.rig, *call.repository));
    for (const auto& top : note.with) {
        if (const auto added = Repository::at(top)) withheld.add(TRY(rules_of(*added, note.hidden)));
    }
    return withheld;
}

}  // namespace berm::laptop
