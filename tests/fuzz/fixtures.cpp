#include "fixtures.hpp"

#include <sys/socket.h>

#include "base/files.hpp"
#include "target.hpp"

namespace berm::fuzz {
namespace {

const char* temporary_folder() {
    const char* chosen = std::getenv("TMPDIR");
    return chosen != nullptr ? chosen : "/tmp";
}

}  // namespace

Peer::Peer(std::string_view said) {
    std::tie(near, far) = make_socket_pair().value();
    require(set_nonblocking(far) && write_all(far.get(), said), "a socket holds the input");
    shutdown(far.get(), SHUT_WR);
}

std::string Peer::heard() const {
    return read_some(far.get()).value_or("");
}

TestFolder::TestFolder() : scratch_(ScratchFolder::make_in(temporary_folder()).value()) {
    require(make_folders(inside_) && make_folders(neighbour_), "the test folder can be made");
}

std::string TestFolder::tamed_link(std::string_view text) const {
    return contains(text, '/') || has_text(text, "..") ? neighbour_.str() : std::string(text);
}

void TestFolder::require_no_escape() const {
    require(names_in(scratch_.path()) == Strings{"inside", "neighbour"} && names_in(neighbour_).empty(),
            "nothing is written outside the folder");
}

}  // namespace berm::fuzz
