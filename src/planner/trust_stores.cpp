#include "planner/trust_stores.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <map>
#include <memory>

#include "base/digest.hpp"
#include "base/encoding.hpp"

namespace berm {
namespace {

std::string two_bytes_of(std::size_t number) {
    return four_bytes_of(number).substr(2);
}

// SQLite's file format, as far as one table needs it. Loading the library would slow every start of berm.
namespace sqlite {

constexpr std::size_t page_size = 16384;
constexpr std::size_t longest_row = 16000;  // a longer one would need overflow pages
constexpr std::size_t most_leaves = 1000;   // one interior page can point to this many
constexpr std::size_t longest_page_header = 12;

std::string varint(std::size_t number) {
    std::string bytes(1, static_cast<char>(number & 0x7fU));
    while ((number >>= 7U) != 0) bytes.insert(0, 1, static_cast<char>(0x80U | (number & 0x7fU)));
    return bytes;
}

struct Record {
    std::string types;
    std::string values;

    void add(std::size_t type, std::string_view value) {
        types += varint(type);
        values += value;
    }
    void add_null() { add(0, ""); }
    void add_small_number(char number) { add(1, {&number, 1}); }
    void add_blob(std::string_view bytes) { add(12 + (2 * bytes.size()), bytes); }
    void add_text(std::string_view text) { add(13 + (2 * text.size()), text); }

    [[nodiscard]] std::string cell(std::size_t row_id) const {
        // The header's length counts the bytes that state it.
        const auto payload = varint(types.size() + varint(types.size() + 1).size()) + types + values;
        return varint(payload.size()) + varint(row_id) + payload;
    }
};

// An interior page has a `last_child`. `start` is the file's header, on the first page.
std::string page_of(const Strings& cells, std::size_t last_child = 0, const std::string& start = "") {
    std::string places;
    std::string content;
    for (const auto& cell : cells) {
        content.insert(0, cell);
        places += two_bytes_of(page_size - content.size());
    }
    auto page = start + (last_child == 0 ? '\x0d' : '\x05') + two_bytes_of(0) + two_bytes_of(cells.size()) +
                two_bytes_of(page_size - content.size()) + '\0' + (last_child == 0 ? "" : four_bytes_of(last_child)) +
                places;
    page.reserve(page_size);
    page.resize(page_size - content.size());
    page += content;
    return page;
}

// The table's root is page 2, and the rest follow it.
std::string table_pages(const std::vector<Record>& rows) {
    std::string leaves;
    Strings pointers;
    Strings cells;
    std::size_t used = longest_page_header;
    for (std::size_t id = 1; id <= rows.size() && pointers.size() < most_leaves; ++id) {
        auto cell = rows[id - 1].cell(id);
        if (used + cell.size() + 2 > page_size) {
            leaves += page_of(std::exchange(cells, {}));
            pointers.push_back(four_bytes_of(3 + pointers.size()) + varint(id - 1));
            used = longest_page_header;
        }
        used += cell.size() + 2;
        cells.push_back(std::move(cell));
    }
    return (pointers.empty() ? "" : page_of(pointers, 3 + pointers.size())) + std::move(leaves) + page_of(cells);
}

std::string file_of(const std::string& table, const std::string& columns, const std::vector<Record>& rows) {
    const auto pages = table_pages(rows);
    // The versions of the format, no reserved space, and the three fixed fractions.
    auto header = std::string("SQLite format 3") + '\0' + two_bytes_of(page_size) + "\1\1" + '\0' + "@  ";
    // Changes, pages, two for the free list, the schema's version and format, two unused, and UTF-8.
    for (const auto number : std::array<std::size_t, 9>{1, 1 + (pages.size() / page_size), 0, 0, 1, 4, 0, 0, 1})
        header += four_bytes_of(number);
    header.resize(100);
    Record schema;
    for (const auto& text : Strings{"table", table, table}) schema.add_text(text);
    schema.add_small_number(2);
    schema.add_text(fmt::format("CREATE TABLE {} ({})", table, columns));
    return page_of({schema.cell(1)}, 0, header) + pages;
}

}  // namespace sqlite

struct DerElement {
    std::string_view whole;  // empty if it is malformed
    std::string_view content;
};

DerElement take_element(std::string_view& der) {
    if (der.size() < 2) return {};
    const std::size_t first = static_cast<std::uint8_t>(der[1]);
    const auto start = 2 + (first < 0x80 ? 0 : first - 0x80);
    const auto length = first < 0x80 ? first : from_big_endian(der.substr(2, start - 2));
    const auto whole = der.substr(0, start + length);
    der.remove_prefix(whole.size());
    return whole.size() == start + length ? DerElement{whole, whole.substr(start)} : DerElement{};
}

// The attributes of PKCS #11, and NSS's own.
enum Attribute : std::uint32_t {
    object_class = 0x0,
    is_on_token = 0x1,
    is_private = 0x2,
    label = 0x3,
    object_value = 0x11,
    certificate_type = 0x80,
    issuer_name = 0x81,
    serial_number = 0x82,
    subject_name = 0x101,
    object_id = 0x102,
    trust_for_servers = 0xce536358,
    trust_for_clients = 0xce536359,
    trust_for_code = 0xce53635a,
    trust_for_mail = 0xce53635b,
    may_step_up = 0xce536360,
    certificate_sha1 = 0xce5363b4,
};
constexpr std::uint32_t class_of_certificates = 1;
constexpr std::uint32_t class_of_trust = 0xce534353;
constexpr std::uint32_t trusted_authority = 0xce534352;
constexpr std::uint32_t must_verify = 0xce534353;

// NSS has a column for each attribute that it knows, and its older releases do not add those that are missing.
std::vector<std::uint32_t> nss_columns() {
    constexpr std::array<std::pair<std::uint32_t, std::uint32_t>, 24> ranges{{{0x0, 0x3},
                                                                              {0x10, 0x12},
                                                                              {0x80, 0x8b},
                                                                              {0x90, 0x90},
                                                                              {0x100, 0x10c},
                                                                              {0x110, 0x111},
                                                                              {0x120, 0x129},
                                                                              {0x130, 0x134},
                                                                              {0x160, 0x166},
                                                                              {0x170, 0x170},
                                                                              {0x180, 0x181},
                                                                              {0x200, 0x202},
                                                                              {0x210, 0x210},
                                                                              {0x300, 0x302},
                                                                              {0x400, 0x406},
                                                                              {0x480, 0x482},
                                                                              {0x500, 0x503},
                                                                              {0x40000211, 0x40000212},
                                                                              {0x80000001, 0x80000001},
                                                                              {0xce534351, 0xce534358},
                                                                              {0xce534364, 0xce534374},
                                                                              {0xce536351, 0xce536360},
                                                                              {0xce5363b4, 0xce5363b5},
                                                                              {0xd5a0db00, 0xd5a0db00}}};
    std::vector<std::uint32_t> columns;
    for (const auto& [first, last] : ranges) {
        for (auto attribute = first; attribute <= last; ++attribute) columns.push_back(attribute);
    }
    return columns;
}

using NssObject = std::map<std::uint32_t, std::string>;

// The certificate, and the trust in it.
std::vector<NssObject> nss_objects_of(const std::string& certificate) {
    std::string_view rest = certificate;
    rest = take_element(rest).content;
    rest = take_element(rest).content;
    if (rest.starts_with('\xa0')) take_element(rest);  // the version
    std::array<std::string_view, 5> fields;
    for (auto& field : fields) field = take_element(rest).whole;
    const auto& [serial, algorithm, issuer, validity, subject] = fields;
    if (contains(fields, "")) return {};
    const auto digest = sha1_of({certificate});
    const std::string no(1, '\0');
    NssObject stored{{is_on_token, "\1"},
                     {is_private, no},
                     {label, "berm " + to_hex(digest)},
                     {issuer_name, std::string(issuer)},
                     {serial_number, std::string(serial)}};
    auto trust = stored;
    stored.insert({{object_class, four_bytes_of(class_of_certificates)},
                   {certificate_type, four_bytes_of(0)},
                   {object_value, certificate},
                   {subject_name, std::string(subject)},
                   {object_id, digest}});
    trust.insert({{object_class, four_bytes_of(class_of_trust)},
                  {trust_for_servers, four_bytes_of(trusted_authority)},
                  {may_step_up, no},
                  {certificate_sha1, digest}});
    for (const auto use : {trust_for_clients, trust_for_code, trust_for_mail}) trust[use] = four_bytes_of(must_verify);
    return {stored, trust};
}

}  // namespace

std::string room_for_store(std::size_t size) {
    std::string room;
    room.reserve(size);
#ifdef MADV_POPULATE_WRITE
    const auto page = static_cast<std::size_t>(getpagesize());
    void* start = room.data();
    if (std::align(page, page, start, size) != nullptr) madvise(start, size - (size % page), MADV_POPULATE_WRITE);
#endif
    return room;
}

std::string java_store_of(const std::vector<std::string_view>& certificates) {
    const auto with_length = [](const std::string& text) { return two_bytes_of(text.size()) + text; };
    constexpr std::size_t most_beside_certificate = 48;
    std::size_t size = most_beside_certificate;
    for (const auto text : certificates) size += most_beside_certificate + (text.size() * 3 / 4);
    auto store = room_for_store(size);
    store += four_bytes_of(0xfeedfeed) + four_bytes_of(2);  // version 2
    const auto place_of_count = store.size();
    store += four_bytes_of(0);
    std::size_t count = 0;
    for (const auto text : certificates) {
        const auto certificate = from_base64(text);
        if (!certificate) continue;
        store += four_bytes_of(2);  // a trusted certificate
        store += with_length(fmt::format("certificate-{}", count++));
        store.append(8, '\0');  // when it was added
        store.append(with_length("X.509")).append(four_bytes_of(certificate->size())).append(*certificate);
    }
    store.replace(place_of_count, 4, four_bytes_of(count));
    std::string salted;
    for (const char letter : std::string_view("changeit")) salted += {'\0', letter};  // as UTF-16
    salted += "Mighty Aphrodite";                                                     // the format's fixed salt
    store += sha1_of({salted, store});
    return store;
}

std::string nss_store_of(const std::vector<std::string_view>& certificates) {
    const auto columns = nss_columns();
    std::vector<sqlite::Record> rows;
    for (const auto text : certificates) {
        for (const auto& object : nss_objects_of(from_base64(text).value_or(""))) {
            sqlite::Record row;
            row.add_null();  // the row's own id stands here
            for (const auto attribute : columns) {
                const auto found = object.find(attribute);
                found == object.end() ? row.add_null() : row.add_blob(found->second);
            }
            if (row.values.size() > sqlite::longest_row) break;
            rows.push_back(std::move(row));
        }
    }
    std::string names = "id INTEGER PRIMARY KEY";
    for (const auto attribute : columns) names += fmt::format(", a{:x}", attribute);
    return sqlite::file_of("nssPublic", names, rows);
}

}  // namespace berm
