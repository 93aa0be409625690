#include "helpers/quarantine/object_reader.hpp"

#include <span>

namespace berm {
namespace {

// This many names fit in the smallest pipe. A write that had to wait could stall against git's answers.
constexpr std::size_t names_at_once = 48;

}  // namespace

Result<ObjectReader> ObjectReader::start(const Git& git) {
    auto pipe = TRY(make_pipe());
    return ObjectReader(TRY(git.start({"cat-file", "--batch-command"}, pipe.reader)), std::move(pipe.writer));
}

Result<> ObjectReader::await_more() {
    if (TRY(git_.read_more(-1, [this](std::string_view chunk) { unread_ += chunk; }))) return {};
    TRY(output_of(git_.finish(), "cat-file"));
    return fail("git cat-file ended early");
}

Result<> ObjectReader::read(const Strings& names, Part part, const std::function<Result<>(const Object&)>& visit) {
    for (std::span rest(names); !rest.empty();) {
        const auto batch = rest.first(std::min(rest.size(), names_at_once));
        rest = rest.subspan(batch.size());
        std::string questions;
        for (const auto& name : batch)
            questions += fmt::format("{} {}\n", part == Part::whole ? "contents" : "info", name);
        // If git has gone, its own words say why.
        best_effort(write_all(questions_.get(), questions));
        for (std::size_t answered = 0; answered < batch.size(); ++answered) {
            while (!contains(unread_, '\n')) TRY(await_more());
            const auto header = unread_.substr(0, unread_.find('\n'));
            const auto [id, type_and_size] = cut(header, ' ');
            const auto [type, size_text] = cut(type_and_size, ' ');
            const auto size = part == Part::whole ? parse_unsigned(size_text) : std::nullopt;
            const auto length = header.size() + 1 + (size ? *size + 1 : 0);
            while (unread_.size() < length) TRY(await_more());
            TRY(visit({id, type, std::string_view(unread_).substr(header.size() + 1, size.value_or(0))}));
            unread_.erase(0, length);
        }
    }
    return {};
}

}  // namespace berm
