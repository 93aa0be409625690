#include "protocol/login_file.hpp"

#include <sys/file.h>
#include <unistd.h>

#include "base/encoding.hpp"
#include "base/json.hpp"

namespace berm::protocol {
namespace {

constexpr std::size_t slot_size = 32768;

// Clamped so that sums cannot overflow, whatever a token or a damaged file says.
std::int64_t seconds_at(const Json& value, std::string_view pointer) {
    return std::clamp<std::int64_t>(number_at(value, pointer), 0, std::int64_t{1} << 40U);
}

// The newer of the slots that are whole, or an empty object.
Json latest_in(const Fd& file) {
    Json latest = boost::json::object();
    for (std::size_t slot = 0; slot < 2; ++slot) {
        std::string text(slot_size, ' ');
        best_effort(pread(file.get(), text.data(), text.size(), static_cast<off_t>(slot * slot_size)));
        const auto parsed = parse_json(cut(text, '\n').first).value_or(Json());
        if (number_at(parsed, "/serial") > number_at(latest, "/serial")) latest = parsed;
    }
    return latest;
}

}  // namespace

LoginFile::LoginFile(const Fd& file) : file_(file) {
    TEMP_FAILURE_RETRY(flock(file_.get(), LOCK_EX));
}

LoginFile::~LoginFile() {
    flock(file_.get(), LOCK_UN);
}

Result<std::optional<Login>> LoginFile::read() const {
    const auto stored = latest_in(file_);
    if (number_at(stored, "/format") > format)
        return fail("the login is from a newer berm. Upgrade berm, or log in again");
    Login login{text_at(stored, "/access_token"), text_at(stored, "/refresh_token"), seconds_at(stored, "/expires"),
                seconds_at(stored, "/obtained")};
    if (login.access_token.empty()) return std::nullopt;
    for (const auto& field : object_at(stored, "/kept")) login.kept[field.key()] = text_at(field.value(), "");
    return std::optional(std::move(login));
}

Result<> LoginFile::write(const Login& login) const {
    const auto last = number_at(latest_in(file_), "/serial");
    if (last == INT64_MAX) return fail("the stored login is damaged. Log out, and in again");
    const auto serial = last + 1;
    boost::json::object kept;
    for (const auto& [name, value] : login.kept) kept[name] = to_json(value);
    auto text = json_line(boost::json::object{{"format", format},
                                              {"serial", serial},
                                              {"access_token", to_json(login.access_token)},
                                              {"refresh_token", to_json(login.refresh_token)},
                                              {"expires", login.expires},
                                              {"obtained", login.obtained},
                                              {"kept", kept}});
    if (text.size() > slot_size) return fail("the login is too large to store");
    text.resize(slot_size, '\n');
    const auto written = pwrite(file_.get(), text.data(), text.size(), static_cast<off_t>(last % 2 * slot_size));
    if (written != std::ssize(text)) return system_failure("store the login");
    return check(fdatasync(file_.get()), "store the login");
}

Result<> LoginFile::erase() const {
    return check(ftruncate(file_.get(), 0), "erase the login");
}

std::int64_t expiry_of(std::string_view token) {
    std::string claims(cut(cut(token, '.').second, '.').first);
    std::ranges::replace(claims, '-', '+');
    std::ranges::replace(claims, '_', '/');
    claims.resize((claims.size() + 3) / 4 * 4, '=');
    return seconds_at(parse_json(from_base64(claims).value_or("")).value_or(Json()), "/exp");
}

}  // namespace berm::protocol
