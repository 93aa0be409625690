#include "target.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <stdexcept>

namespace berm::fuzz {

Targets all_targets() {
    Targets all;
    for (const auto group :
         {protocol_targets, gateway_targets, export_targets, rule_targets, document_targets, docker_targets,
          review_targets, terminal_targets, store_targets, settings_targets, result_targets})
        append(all, group());
    return all;
}

std::map<Path, std::string_view> past_failures() {
    return {
#include "fuzz_failures.inc"
    };
}

void require(bool holds, const char* property) {
    if (!holds) throw std::logic_error(std::string("this does not hold: ") + property);
}

std::string of_parts(const Strings& parts) {
    return join(parts, {&part_separator, 1});
}

std::vector<std::string_view> pieces_of(std::string_view bytes) {
    std::vector<std::string_view> pieces;
    for (auto state = bytes.size(); !bytes.empty(); bytes.remove_prefix(pieces.back().size())) {
        state = (state * 31) + static_cast<unsigned char>(bytes.front());
        pieces.push_back(bytes.substr(0, 1 + (state % 7)));
    }
    return pieces;
}

bool has_text(std::string_view whole, std::string_view part) {
    return whole.find(part) != std::string_view::npos;
}

bool is_inert_but_for_line_ends(std::string_view text) {
    return std::ranges::all_of(split(text, '\n'), [](std::string_view line) { return inert(line) == line; });
}

std::string compressed(std::string_view bytes, Wrapper wrapper) {
    constexpr int window_bits = 9;  // the least, since setting a larger one up is most of a run
    z_stream stream{};
    deflateInit2(&stream, 1, Z_DEFLATED, window_bits + (wrapper == Wrapper::gzip ? 16 : 0), 1, Z_DEFAULT_STRATEGY);
    std::string packed(deflateBound(&stream, bytes.size()) + 64, '\0');
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    const int status = deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    require(status == Z_STREAM_END, "zlib packs any bytes");
    return packed;
}

}  // namespace berm::fuzz
