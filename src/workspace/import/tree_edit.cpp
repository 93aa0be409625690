#include "workspace/import/tree_edit.hpp"

#include <zlib.h>

#include <ranges>

#include "base/encoding.hpp"
#include "workspace/big_endian.hpp"
#include "workspace/digest.hpp"

namespace berm {
namespace {

struct TreeEntry {
    std::string mode;
    std::string id;  // as bytes

    [[nodiscard]] bool is_tree() const { return mode == "40000" || mode == folder_mode; }
};
using Tree = std::map<std::string, TreeEntry>;

std::string bytes_of_id(std::string_view hex) {
    const auto value = [](char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; };
    std::string bytes;
    for (; hex.size() >= 2; hex.remove_prefix(2)) bytes += static_cast<char>((value(hex[0]) * 16) + value(hex[1]));
    return bytes;
}

// Takes one answer of `cat-file --batch`, and returns its id.
Result<ObjectId> take_tree(std::string_view& answers, Tree& tree) {
    const auto [heading, rest] = cut(answers, '\n');
    const auto fields = split(heading, ' ');
    const auto size = fields.size() == 3 && fields[1] == "tree" ? parse_unsigned(fields[2]) : std::nullopt;
    if (!size || *size >= rest.size()) return fail("git cannot read a folder of the task's start: {}", heading);
    auto id = TRY(ObjectId::parse(fields[0]));
    for (auto body = rest.substr(0, *size); !body.empty();) {
        const auto [label, after_label] = cut(body, '\0');
        const auto [mode, name] = cut(label, ' ');
        if (after_label.size() < id.size()) return fail("the tree {} is damaged", id);
        tree[std::string(name)] = {std::string(mode), std::string(after_label.substr(0, id.size()))};
        body = after_label.substr(id.size());
    }
    answers = rest.substr(*size + 1);
    return id;
}

std::string body_of(const Tree& tree) {
    // git sorts a folder as if its name ended in a slash.
    std::map<std::string, std::string> in_order;
    for (const auto& [name, entry] : tree)
        in_order[entry.is_tree() ? name + '/' : name] = entry.mode + ' ' + name + '\0' + entry.id;
    std::string body;
    for (const auto& [key, line] : in_order) body += line;
    return body;
}

Result<std::string> packed_tree(std::string_view body) {
    constexpr unsigned tree_type = 2;
    std::string packed(1, static_cast<char>((tree_type * 16) + (body.size() % 16)));
    for (auto rest = body.size() / 16; rest != 0; rest /= 128) {
        packed.back() = static_cast<char>(static_cast<std::uint8_t>(packed.back()) + 128);
        packed += static_cast<char>(rest % 128);
    }
    std::string wrapped(compressBound(body.size()), '\0');
    uLongf size = wrapped.size();
    if (compress2(reinterpret_cast<Bytef*>(wrapped.data()), &size, reinterpret_cast<const Bytef*>(body.data()),
                  body.size(), Z_NO_COMPRESSION) != Z_OK)
        return fail("cannot pack a folder of the result: out of memory");
    return packed.append(wrapped, 0, size);
}

class TreeEditor {
public:
    TreeEditor(const Git& git, const TreeEdit& edit) : git_(git), edit_(edit) {
        for (const auto& path : edit.removed) add_folders_of(path);
        for (const auto& [path, file] : edit.written) add_folders_of(path);
    }

    // Returns the id of the top.
    Result<ObjectId> read(const ObjectId& commit, const IndexFile& files) {
        std::string questions;
        std::vector<Tree*> asked;
        for (auto& [path, tree] : folders_) {
            if (!path.empty() && files.beneath(path).empty()) continue;
            // With the slash, git cannot take the end of a name for a revision.
            questions += fmt::format("{}:{}{}{}", commit, path, path.empty() ? "" : "/", '\0');
            asked.push_back(&tree);
        }
        const auto output = TRY(git_.run({"cat-file", "--batch", "-z"}, questions));
        std::string_view answers = output;
        auto top = TRY(take_tree(answers, *asked.front()));
        for (auto* tree : asked | std::views::drop(1)) TRY(take_tree(answers, *tree));
        return top;
    }

    void apply() {
        for (const auto& path : edit_.removed) erase(path, false);
        for (const auto& [path, file] : edit_.written)
            folders_.at(path.parent())[path.name()] = {file.mode, bytes_of_id(file.object)};
    }

    Result<EditedTree> write(const ObjectId& before) {
        Strings stored;
        std::string objects;
        for (const auto& [path, tree] : folders_ | std::views::reverse) {
            if (edit_.written.contains(path)) continue;
            if (tree.empty() && !path.empty()) {
                erase(path, true);
                continue;
            }
            const auto body = body_of(tree);
            const auto id = git_hash_of(fmt::format("tree {}{}{}", body.size(), '\0', body), before.size());
            if (!path.empty()) folders_.at(path.parent())[path.name()] = {"40000", id};
            stored.push_back(to_hex(id));
            objects += TRY(packed_tree(body));
        }
        const auto after = TRY(ObjectId::parse(stored.back()));
        if (after == before) return EditedTree{before, after};
        const auto pack = "PACK" + four_bytes_of(2) + four_bytes_of(stored.size()) + objects;
        TRY(git_.run({"unpack-objects", "-q"}, pack + git_hash_of(pack, before.size())));
        return EditedTree{before, after, std::move(stored)};
    }

private:
    void add_folders_of(const Path& path) {
        for (auto folder = path.parent(); folders_.try_emplace(folder).second;) folder = folder.parent();
    }

    void erase(const Path& path, bool as_tree) {
        auto& parent = folders_.at(path.parent());
        const auto found = parent.find(path.name());
        if (found != parent.end() && found->second.is_tree() == as_tree) parent.erase(found);
    }

    const Git& git_;
    const TreeEdit& edit_;
    std::map<Path, Tree> folders_{{Path(), Tree()}};  // each sorts before those in it
};

}  // namespace

Result<EditedTree> edit_tree(const Git& git, const ObjectId& commit, const IndexFile& files, const TreeEdit& edit) {
    TreeEditor editor(git, edit);
    const auto before = TRY(editor.read(commit, files));
    editor.apply();
    return editor.write(before);
}

}  // namespace berm
