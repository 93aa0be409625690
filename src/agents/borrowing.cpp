#include "agents/borrowing.hpp"

#include "agents/hook_needs.hpp"
#include "agents/settings_file.hpp"
#include "base/digest.hpp"
#include "planner/lent_paths.hpp"
#include "settings/path_presets.hpp"

namespace berm::agents {
namespace {

bool is_part_of_name(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-' || letter == '.';
}

}  // namespace

Borrowing::Borrowing(AgentSetup& setup, const LentContext& lent)
    : setup_(setup),
      lent_(lent),
      about_(parse_json(lent.context.at("about")).value_or(Json())),
      home_(lent.shelf.home()),
      project_(text_at(about_, "/project")) {
    const auto& plan = setup.plan;
    const Path as_named = text_at(about_, "/home_as_named");
    moves_.emplace_back(project_.str(), plan.project.str());
    if (home_.contains(project_))
        moves_.emplace_back((as_named / project_.relative_to(home_)).str(), plan.project.str());
    for (const auto& home : {home_, as_named}) moves_.emplace_back(home.str(), plan.home.str());
    std::erase_if(moves_, [](const auto& move) { return move.first.size() < 2; });
    // Codex runs a hook only while its text has the hash that the user trusted.
    has_signed_hooks_ = std::ranges::any_of(lent.context, [](const auto& value) {
        return value.first.starts_with("settings ") && mentions(value.second, "\"trusted_hash\"");
    });
}

// A link alone would not do: a guard that compares a path with the laptop's spelling would let everything pass.
std::string Borrowing::moved(std::string_view text) const {
    std::string result;
    std::size_t copied = 0;
    for (auto at = text.find('/'); at != std::string_view::npos; at = text.find('/', std::max(at + 1, copied))) {
        if (at > 0 && is_part_of_name(text[at - 1])) continue;
        const auto move = std::ranges::find_if(moves_, [&](const auto& one) {
            const auto end = at + one.first.size();
            return text.substr(at).starts_with(one.first) && (end == text.size() || !is_part_of_name(text[end]));
        });
        if (move == moves_.end()) continue;
        result.append(text.substr(copied, at - copied)).append(move->second);
        copied = at + move->first.size();
    }
    return result.append(text.substr(copied));
}

Json Borrowing::moved(const Json& value) const {
    if (value.is_string()) return to_json(moved(std::string_view(text_of(value))));
    auto result = value;
    if (auto* items = result.if_array()) {
        for (auto& item : *items) item = moved(item);
    }
    if (!value.is_object()) return result;
    auto& fields = result.emplace_object();
    for (const auto& field : value.get_object()) {
        const bool stays = has_signed_hooks_ && field.key() == "hooks" && field.value().is_array();
        fields[moved(std::string_view(field.key()))] = stays ? field.value() : moved(field.value());
    }
    return result;
}

Strings Borrowing::list(std::string_view pointer) const {
    return strings_of(moved(array_at(about_, pointer)));
}

// The rig's own configuration may hide more than the laptop knew.
bool Borrowing::is_hidden(const Path& inside) const {
    const auto& project = setup_.plan.project;
    return project.contains(inside) && hidden_by(setup_.settings, project).match(inside.relative_to(project));
}

Result<> Borrowing::put(const Path& inside, const std::string& content, mode_t mode) {
    auto& plan = setup_.plan;
    // One of the rig's own folders, such as ~/bin, would cover a plain file of the home.
    const auto covers = [&](const Share& share) { return !share.is_system && share.target.contains(inside); };
    if (plan.project.contains(inside)) {
        if (!is_hidden(inside)) setup_.project_files.push_back({inside.relative_to(plan.project), content, mode});
    } else if (plan.home.contains(inside) && std::ranges::none_of(plan.shares, covers)) {
        const auto path = inside.relative_to(plan.home);
        // What berm itself gives comes first, such as a decoy.
        if (std::ranges::find(plan.home_files, path, &PlannedFile::path) == plan.home_files.end())
            plan.home_files.push_back({path, content, mode});
    } else {
        const auto copy = lent_.scratch / digest_of({inside.str(), content, std::to_string(mode)});
        if (!exists(copy)) TRY(place_file(copy, content, mode));
        std::erase_if(plan.shares, [&](const Share& share) { return share.target == inside; });
        plan.shares.push_back({.source = copy, .target = inside, .personal = true, .is_program = true});
    }
    return {};
}

// The project's parents inside are those of the mirror. So a file beside the project goes there too, unless it is in
// one of the folders that programs keep in the home.
Result<> Borrowing::bring_file(const Path& on_laptop, std::string_view stored) {
    const auto& plan = setup_.plan;
    const auto mode = static_cast<mode_t>(parse_unsigned(stored.substr(0, 4)).value_or(0644));
    const auto text = stored.substr(4);
    const bool stays = contains(text, '\0') || (has_signed_hooks_ && on_laptop.name() == "hooks.json");
    const auto content = stays ? std::string(text) : moved(text);
    if (project_.contains(on_laptop)) return put(plan.project / on_laptop.relative_to(project_), content, mode);
    const auto in_home = home_.contains(on_laptop) ? on_laptop.relative_to(home_).str() : "";
    const bool goes_beside = lent_.shelf.on_rig(project_) == plan.project && !in_home.starts_with('.');
    if (goes_beside) TRY(put(lent_.shelf.on_rig(on_laptop), content, mode));
    // The agent would read these twice.
    if (goes_beside && plan.home.contains(plan.project) && contains(setup_.agent.in_each_folder, in_home)) return {};
    return put(place_inside(plan, lent_.shelf, on_laptop), content, mode);
}

void Borrowing::bring_settings(const Path& file, std::string_view stored) {
    auto settings = moved(parse_json(stored).value_or(boost::json::object()));
    const Path inside = moved(std::string_view(file.str()));
    if (is_hidden(inside)) return;
    // What suits a model is known only here.
    const auto& key = setup_.agent.variables.key;
    if (const auto* variables = object_at(settings, "").if_contains(key)) {
        setup_.variables_in_settings[inside] = *variables;
        remove_setting(settings, key);
    }
    setup_.settings_files[inside] = std::move(settings);
}

Result<> Borrowing::check_hooks() {
    for (const auto& stored : array_at(about_, "/needs")) {
        const HookNeed need{text_at(stored, "/0"), text_at(stored, "/1"), text_at(stored, "/2"), text_at(stored, "/3")};
        const auto lack = lack_on_rig(setup_, need);
        if (lack && !need.if_guard.empty()) return fail("{}", refusal_of_guard(need.hook, *lack, need.if_guard));
        const auto notice = lack ? fmt::format("{} may not work: {}. {}", need.hook, lack->what, lack->remedy) : "";
        if (lack && !contains(setup_.notices, notice)) setup_.notices.push_back(notice);
    }
    return {};
}

Result<> Borrowing::bring_home(const std::string& rules) {
    auto& plan = setup_.plan;
    for (const auto& [name, value] : lent_.context) {
        const auto [kind, path] = cut(name, ' ');
        if (kind == "file") TRY(bring_file(path, value));
        if (kind == "settings") bring_settings(path, value);
    }
    if (const auto& path = setup_.agent.instructions; !path.empty()) {
        const auto own = std::ranges::find(plan.home_files, path, &PlannedFile::path);
        (own != plan.home_files.end() ? *own : plan.home_files.emplace_back(path)).content += rules;
    }
    // The project's own files are not rewritten.
    add_link(plan, place_inside(plan, lent_.shelf, project_), plan.project);
    for (const auto& entry : list("/for_hooks")) {
        if (const auto [name, value] = cut(entry, '='); !setup_.variable(name)) setup_.set_variable(name, value);
    }
    for (const auto& folder : list("/program_folders"))
        setup_.set_variable("PATH", fmt::format("{}:{}", setup_.variable("PATH").value_or("/usr/bin"), folder));
    append(setup_.arguments, list("/arguments"));
    append(setup_.notices, strings_of(array_at(about_, "/notices")));
    setup_.switched_on_by_project = list("/switched_on_by_project");
    setup_.has_plugins = number_at(about_, "/plugins") != 0;
    return check_hooks();
}

Result<std::optional<Memory>> Borrowing::memory() const {
    const Path folder = text_at(about_, "/memory");
    if (folder.empty() || setup_.settings.untrusted) return std::nullopt;
    const auto in_home = TRY(memory_in_home(setup_));
    if (in_home.empty()) {
        setup_.notices.emplace_back("the agent's memory was left out: the project's path on the rig is too long");
        return std::nullopt;
    }
    Memory memory{in_home, lent_.shelf.on_rig(folder)};
    auto& notes = memory.lent.emplace();
    for (const auto& [name, value] : lent_.context) {
        if (name.starts_with("note ")) notes.push_back({name.substr(5), value.substr(1)});
    }
    return memory;
}

}  // namespace berm::agents
