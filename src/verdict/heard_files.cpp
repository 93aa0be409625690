#include "verdict/heard_files.hpp"

namespace berm {
namespace {

constexpr std::size_t most_files_searched = 200;

bool has_any_identifier(std::string_view text, const std::set<std::string_view>& names) {
    const auto is_in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    for (const auto* at = text.begin(); at != text.end();) {
        const auto* begin = std::find_if(at, text.end(), is_in_name);
        at = std::find_if_not(begin, text.end(), is_in_name);
        if (begin != at && names.contains({begin, at})) return true;
    }
    return false;
}

}  // namespace

Result<Strings> files_heard_from(const Git& git, const Work& room, const Tally& tally) {
    std::set<std::string_view> suites;
    std::set<std::string_view> names;
    for (const auto& [test, fate] : tally.tests()) {
        if (!has_run(fate)) continue;
        suites.insert(test.suite);
        // A suite that is named after its file speaks for no other.
        if (!test.suite.ends_with(".py") && !test.suite.ends_with("js") && !test.suite.ends_with(".ts"))
            names.insert(test.short_name());
    }
    Strings heard;
    std::size_t searched = 0;
    for (const auto& file : TRY(changes_between(git, room.base, room.tip))) {
        if (file.kind != 'M' || file.mode == gitlink_mode || ++searched > most_files_searched) continue;
        const auto name = file.path.name();
        // CTest names a test after its program.
        if (suites.contains(file.path.str()) || names.contains(cut(name, '.').first) ||
            (!names.empty() && has_any_identifier(TRY(git.run({"cat-file", "blob", file.object})), names)))
            heard.push_back(file.path.str());
    }
    return heard;
}

}  // namespace berm
