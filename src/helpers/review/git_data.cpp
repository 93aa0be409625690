#include "helpers/review/git_data.hpp"

namespace berm::review {

Result<> GitData::stream(About about, Strings objects, const ChunkHandler& take) const {
    berm_.send(protocol::AskGit{about, number_, std::move(objects)});
    while (true) {
        const auto message = TRY(berm_.receive(protocol::for_ever));
        if (std::holds_alternative<protocol::Done>(message)) return {};
        const auto* piece = std::get_if<protocol::Content>(&message);
        if (piece == nullptr) return protocol::unexpected(message);
        take(piece->bytes);
    }
}

Result<std::string> GitData::read(About about, Strings objects) const {
    std::string output;
    TRY(stream(about, std::move(objects), [&](std::string_view piece) { output += piece; }));
    return output;
}

Result<std::optional<GitData>> GitData::submodule(const Path& path, const Range& range) const {
    berm_.send(protocol::OpenSubmodule{number_, path, {range.base, range.tip}});
    if (!TRY(berm_.expect<protocol::Answered>(protocol::for_ever)).yes) return std::nullopt;
    auto opened = *this;
    opened.number_ = ++*last_number_;
    return std::optional(opened);
}

}  // namespace berm::review
