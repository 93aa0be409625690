#include "task/tools/named_paths.hpp"

#include <dirent.h>
#include <fcntl.h>

#include "task/tools/toolbox.hpp"

namespace berm::tools {
namespace {

constexpr std::size_t most_named = 1000;

// What stands before a path. A line's start counts as "\n".
std::vector<std::string_view> marks_in(std::string_view name) {
    if (name == "package.json") return {"\"file:", "\"link:", "\"portal:", ": \""};
    if (name == "Cargo.toml" || name == "pyproject.toml" || name == "Pipfile") return {"path = \"", "path=\""};
    if (name == "go.mod" || name == "go.work") return {"=> ", "use ", "\n\t"};
    if (name == "Gemfile") return {"path: \"", "path: '"};
    if (name.starts_with("requirements") && name.ends_with(".txt")) return {"\n-e ", "\n"};
    // These two are what an editable install leaves in a virtual environment.
    if (name.ends_with(".pth")) return {"\n"};
    if (name.starts_with("__editable__") && name.ends_with("_finder.py")) return {"': '"};
    return {};
}

bool leaves(const Path& path) {
    return path.is_absolute() || Path("..").contains(path);
}

// An installed package's own manifest describes its author's machine.
bool is_installed(const Path& file) {
    const auto holds = [&](std::string_view folder) { return mentions("/" + file.str(), folder); };
    return holds("/node_modules/") || holds("/vendor/") ||
           (holds("/site-packages/") && file.parent().name() != "site-packages");
}

}  // namespace

Strings dependencies_in(std::string_view file_name, std::string_view text) {
    const auto lines = "\n" + std::string(text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text);
    Strings paths;
    for (const auto mark : marks_in(file_name)) {
        const bool is_quoted = mark.find_first_of("\"'") != std::string_view::npos;
        for (auto rest = after(lines, mark); !rest.empty() && paths.size() < most_named; rest = after(rest, mark)) {
            // npm takes a bare path too, but an absolute one is more often the route of a web page.
            if (!rest.starts_with("../") && (!rest.starts_with('/') || mark == ": \"" || rest.starts_with("//")))
                continue;
            const auto line = rest.substr(0, 1024);
            const auto path = line.substr(0, line.find_first_of(is_quoted ? "\"'\r\n" : " \t[#\r\n"));
            if (!contains(paths, path) && !contains(path, '\0')) paths.emplace_back(path);
        }
    }
    return paths;
}

std::vector<NamedPath> paths_named_in(const Path& top, const std::function<bool(const Path&)>& is_passed_over) {
    std::vector<NamedPath> found;
    const auto add = [&](const Path& file, const Path& spelled) {
        const auto path = (spelled.is_absolute() ? spelled : file.parent() / spelled).normal();
        if (leaves(path) && found.size() < most_named) found.push_back({file, path});
    };
    const auto root = open_file(top, O_PATH | O_DIRECTORY).value_or(Fd());
    for (std::vector<Path> waiting{Path()}; !waiting.empty();) {
        const auto folder = std::move(waiting.back());
        waiting.pop_back();
        const auto opened = open_beneath(root, folder, O_RDONLY | O_DIRECTORY);
        if (!opened) continue;
        for (auto [name, type] : list_with_types(*opened).value_or(std::vector<FolderEntry>{})) {
            if (type == DT_UNKNOWN) type = IFTODT(status_of(*opened, name).value_or(FileStatus{}).st_mode);
            const auto path = folder / name;
            if (name == ".git" || (type == DT_REG && marks_in(name).empty()) || is_passed_over(path)) continue;
            if (type == DT_DIR) waiting.push_back(path);
            if (type == DT_LNK) add(path, read_link(*opened, name).value_or("."));
            if (type != DT_REG || is_installed(path)) continue;
            for (const auto& spelled : dependencies_in(name, small_file(top / path).value_or(""))) add(path, spelled);
        }
    }
    std::ranges::sort(found);
    return found;
}

}  // namespace berm::tools
