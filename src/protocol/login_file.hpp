#pragma once

// The file that stores an agent's login, which berm and the gateways of all tasks share.

#include <map>

#include "base/fd.hpp"
#include "base/text.hpp"

namespace berm::protocol {

struct Login {
    std::string access_token;
    std::string refresh_token;
    std::int64_t expires = 0;                 // in seconds since 1970; 0 where that is not known
    std::int64_t obtained = 0;                // in the same form as `expires`
    std::map<std::string, std::string> kept;  // what the agent needs to know of the account; no secret
};

// The file is locked while this object lives. A gateway has only the descriptor and can rename nothing, so the file has
// two slots that take turns: a torn write leaves the other slot whole.
class LoginFile {
public:
    static constexpr int format = 1;

    explicit LoginFile(const Fd& file);
    LoginFile(const LoginFile&) = delete;
    LoginFile& operator=(const LoginFile&) = delete;
    ~LoginFile();

    // Nothing after a logout.
    [[nodiscard]] Result<std::optional<Login>> read() const;
    Result<> write(const Login& login) const;
    Result<> erase() const;

private:
    const Fd& file_;
};

// The "exp" of a JSON web token, or 0.
std::int64_t expiry_of(std::string_view token);

// Where the gateway finds the login file.
constexpr int login_descriptor = 3;

}  // namespace berm::protocol
