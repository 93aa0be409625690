#include "git/unfiltered.hpp"

#include <nettle/hmac.h>

#include "base/encoding.hpp"
#include "base/files.hpp"

namespace berm {
namespace {

using namespace std::string_view_literals;

enum class Edited : std::uint8_t { no, perhaps, yes };

const std::uint8_t* octets_of(std::string_view text) {
    return reinterpret_cast<const std::uint8_t*>(text.data());
}

std::string hmac_sha1_of(std::string_view key, std::string_view text) {
    hmac_sha1_ctx state{};
    hmac_sha1_set_key(&state, key.size(), octets_of(key));
    hmac_sha1_update(&state, text.size(), octets_of(text));
    std::string digest(SHA1_DIGEST_SIZE, '\0');
    hmac_sha1_digest(&state, digest.size(), reinterpret_cast<std::uint8_t*>(digest.data()));
    return digest;
}

// git-crypt begins a stored file with a keyed hash of the plain text. Each key file ends with the key of that hash, as
// field 5, and four zeros.
Edited by_git_crypt(const Repository& repository, std::string_view stored, const Path& file) {
    constexpr auto mark = "\0GITCRYPT\0"sv;
    constexpr std::size_t hash_size = 12;
    constexpr std::size_t key_size = 64;
    constexpr std::size_t field_size = 8 + key_size + 4;
    if (!stored.starts_with(mark)) return Edited::perhaps;
    const auto folder = repository.git_directory / "git-crypt/keys";
    const auto plain = contents_of(file);
    auto answer = Edited::perhaps;
    for (const auto& name : names_in(folder)) {
        const auto status = status_of(folder / name).value_or(FileStatus{});
        const auto keys = S_ISREG(status.st_mode) && status.st_size < 65536 ? contents_of(folder / name) : "";
        if (keys.size() < field_size) continue;
        const auto field = std::string_view(keys).substr(keys.size() - field_size);
        if (!field.starts_with(four_bytes_of(5) + four_bytes_of(key_size))) continue;
        if (stored.substr(mark.size()).starts_with(hmac_sha1_of(field.substr(8, key_size), plain).substr(0, hash_size)))
            return Edited::no;
        answer = Edited::yes;
    }
    return answer;
}

// The index has the size that the file had when git last saw it unchanged, or 0 if git was not sure of that.
Result<Edited> is_edited(const Repository& repository, const Git& git, const Path& path) {
    const auto file = status_of(repository.top / path).value_or(FileStatus{});
    if (!S_ISREG(file.st_mode)) return Edited::yes;
    const auto entry = TRY(git.run({"ls-files", "-z", "--stage", "--debug", "--", ":(literal)" + path.str()}));
    const auto size = parse_unsigned(cut(after(cut(entry, '\0').second, "size: "), '\t').first);
    if (!size || (*size != 0 && std::cmp_not_equal(*size, file.st_size))) return Edited::yes;
    const auto object = TRY(ObjectId::parse(cut(after_fields(entry, 1), ' ').first));
    return by_git_crypt(repository, TRY(git.run({"cat-file", "blob", object.str()})), repository.top / path);
}

}  // namespace

Result<Strings> notices_on_unfiltered(const Repository& repository, const Git& git, const std::set<Path>& paths) {
    constexpr std::size_t most_examined = 50;
    constexpr auto reason = "their git filter is set only in this repository's configuration and may not run";
    Strings edited;
    Strings doubtful;
    std::size_t examined = 0;
    for (const auto& path : paths) {
        const auto answer = ++examined > most_examined ? Edited::perhaps : TRY(is_edited(repository, git, path));
        if (answer != Edited::no) (answer == Edited::yes ? edited : doubtful).push_back(path.str());
    }
    Strings notices;
    if (!edited.empty())
        notices.push_back(fmt::format("uncommitted edits were left out, since {}: {}", reason, some_of(edited)));
    if (!doubtful.empty()) {
        notices.push_back(fmt::format("these files were touched, and are taken as git has them stored, since {}: {}",
                                      reason, some_of(doubtful)));
    }
    return notices;
}

}  // namespace berm
