#include "settings/lent.hpp"

#include <cstdlib>

#include "base/digest.hpp"
#include "base/image_name.hpp"

namespace berm {
namespace {

std::map<std::string, std::string>& lent_values() {
    static std::map<std::string, std::string> values;
    return values;
}

// Each field ends with a NUL, and may be empty.
Strings fields_of(std::string_view text) {
    Strings fields;
    for (; !text.empty(); text = cut(text, '\0').second) fields.emplace_back(cut(text, '\0').first);
    return fields;
}

}  // namespace

std::optional<Shelf> Shelf::around(const Host& host, const Path& path) {
    const auto laptops = laptops_folder(host);
    if (!laptops.contains(path) || path == laptops) return std::nullopt;
    return Shelf(laptops / cut(path.relative_to(laptops).str(), '/').first);
}

Path Shelf::on_laptop(const Path& rigs) const {
    return root_.contains(rigs) ? Path("/") / rigs.relative_to(root_) : rigs;
}

Path Shelf::home() const {
    return contents_of(folder() / "home");
}

std::string Shelf::value_for(const SettingSpec& spec, const std::string& value) const {
    const auto path = path_to_lend(spec, value);
    if (!path) return spec.takes == Takes::path ? on_rig(value).str() : value;
    const auto place = item(item_for(spec, *path)) / path->normal().relative_to("/");
    const auto tag = spec.takes == Takes::image ? ImageSource::parse(value).value_or(ImageSource{}).name : "";
    return tag.empty() ? place.str() : fmt::format("oci:{}:{}", place, tag);
}

Result<std::vector<SettingValue>> Shelf::settings() const {
    const auto file = folder() / "settings";
    const auto fields = fields_of(exists(file) ? TRY(read_file(file)) : "");
    std::vector<SettingValue> values;
    for (std::size_t at = 0; at < fields.size(); at += 3) {
        const auto* spec = setting_with_option(fields[at]);
        if (spec == nullptr || at + 3 > fields.size())
            return fail("{} is damaged, or a later berm's. Type the command on the laptop, which sends it again", file);
        values.push_back({spec, fields[at + 1], "the laptop's " + fields[at + 2]});
    }
    return values;
}

Result<> Shelf::keep_settings(const Path& home, const Strings& values) const {
    std::string text;
    for (const auto& field : values) (text += field) += '\0';
    TRY(make_folders(folder(), 0700));
    for (const auto& [file, content] : {std::pair{folder() / "home", home.str()}, {folder() / "settings", text}}) {
        if (contents_of(file) != content) TRY(replace_file(file, content, Durability::on_disk));
    }
    return {};
}

std::optional<Path> path_to_lend(const SettingSpec& spec, const std::string& value) {
    // A repository goes as git objects.
    if (spec.takes == Takes::path && &spec != &setting::with) return Path(value);
    const auto image = spec.takes == Takes::image ? ImageSource::parse(value).value_or(ImageSource{}) : ImageSource{};
    return image.kind == ImageSource::Kind::file ? std::optional(image.path) : std::nullopt;
}

std::string item_for(const SettingSpec& spec, const Path& on_laptop) {
    return digest_of({spec.name, on_laptop.normal().str()});
}

std::string item_for_git_hooks(const Path& checkout_on_laptop) {
    return digest_of({"git hooks", checkout_on_laptop.str()});
}

std::optional<LentPath> LentPath::of(const Path& path) {
    const auto mark = fmt::format("/{}/files/", Shelf::name);
    const auto start = path.str().find(mark);
    if (start == std::string::npos) return std::nullopt;
    const auto [item, rest] = cut(std::string_view(path.str()).substr(start + mark.size()), '/');
    return LentPath{Shelf(path.str().substr(0, start)), std::string(item), Path("/") / rest};
}

void hold_lent_value(const std::string& name, const std::string& value) {
    lent_values().insert_or_assign(name, value);
}

Result<std::string> lent_value(const std::string& name, std::string_view what) {
    if (const auto found = lent_values().find(name); found != lent_values().end()) return found->second;
    return fail(
        "{} came from the laptop, and the rig does not store it. Type the command there, with the task's name, in a "
        "shell that has it",
        what);
}

Result<std::optional<std::string>> named_variable(const Path& loan, const std::string& name) {
    // A task that began with the laptop's key must not go on with the rig's.
    const auto lent = loan.empty() ? "" : contents_of(loan / "variables");
    if (lent_values().contains(name) || contains(split(lent, '\n'), name))
        return std::optional(TRY(lent_value(name, name)));
    const char* value = std::getenv(name.c_str());
    return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace berm
