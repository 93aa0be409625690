#include "laptop/access/remembered.hpp"

#include "base/digest.hpp"
#include "base/files.hpp"
#include "laptop/rig_names.hpp"

namespace berm::laptop {

Remembered::Remembered(const Host& host, std::string_view kind, const std::string& rig)
    : rig_(rig), file_(host.data / "rigs" / kind / digest_of({first_name_of(host, rig)})) {}

Strings Remembered::rigs_with(const Host& host, std::string_view kind, std::string_view line) {
    Strings rigs;
    const auto folder = host.data / "rigs" / kind;
    for (const auto& name : names_in(folder)) {
        const auto text = contents_of(folder / name);
        const auto [rig, rest] = cut(text, '\n');
        if (contains(split(rest, '\n'), line)) rigs.emplace_back(rig);
    }
    return rigs;
}

Strings Remembered::lines() const {
    const auto text = contents_of(file_);
    const auto all = split(cut(text, '\n').second, '\n');
    return {all.begin(), all.end()};
}

Result<> Remembered::change(const std::function<void(Strings&)>& edit) const {
    constexpr std::ptrdiff_t most_lines = 500;
    TRY(make_folders(file_.parent(), 0700));
    const auto lock = TRY(locked_file(file_.parent() / "lock"));
    auto all = lines();
    edit(all);
    if (std::ssize(all) > most_lines) all.erase(all.begin(), all.end() - most_lines);
    return replace_file(file_, fmt::format("{}\n{}\n", rig_, join(all, "\n")), Durability::cached);
}

}  // namespace berm::laptop
