#include "task/launch/pins.hpp"

namespace berm {

Result<std::string> pin_submodules(const Repository& repository, TaskRecord& record, const Given& given) {
    const auto prefix = record.name.pin_prefix();
    const auto& own = given.repositories.front();
    auto orders = fmt::format("update {0}start {1}\nupdate {0}sandbox {2}\n", prefix, record.start, own.start);
    if (own.stands_for) orders += fmt::format("update {}real {}\n", prefix, *own.stands_for);
    for (const auto& base : own.bases)
        orders += fmt::format("update {}bases/{} {}\n", prefix, &base - own.bases.data(), base);
    for (const auto& submodule : given.repositories) {
        if (submodule.prefix.empty()) continue;
        if (!contains(record.submodules, submodule.prefix)) record.submodules.push_back(submodule.prefix);
        const auto git = TRY(Repository::at(repository.top / submodule.prefix)).git;
        TRY(set_ref(git, prefix + "start", submodule.start));
        if (submodule.stands_for) TRY(set_ref(git, prefix + "real", *submodule.stands_for));
    }
    return orders;
}

Result<> pin_starts(const Repository& repository, TaskRecord& record, const Given& given) {
    TRY(repository.git.run({"update-ref", "--stdin"}, TRY(pin_submodules(repository, record, given))));
    return {};
}

}  // namespace berm
