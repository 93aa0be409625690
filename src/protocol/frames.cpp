#include "protocol/frames.hpp"

#include <bit>
#include <cstring>

namespace berm::protocol {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T>;

class Encoder {
public:
    explicit Encoder(std::string& out) : out_(out) {}

    template <class T>
    void put(const T& value) {
        if constexpr (Scalar<T>) {
            out_.append(reinterpret_cast<const char*>(&value), sizeof value);
        } else if constexpr (requires { value.fields(); }) {
            std::apply([this](const auto&... field) { (this->put(field), ...); }, value.fields());
        } else {
            put(static_cast<std::uint32_t>(value.size()));
            if constexpr (std::is_same_v<T, std::string>) {
                out_ += value;
            } else {
                for (const auto& item : value) put(item);
            }
        }
    }

private:
    std::string& out_;
};

class Decoder {
public:
    explicit Decoder(std::string_view bytes) : rest_(bytes) {}

    [[nodiscard]] bool at_end() const { return rest_.empty(); }

    template <class T>
    bool get(T& value) {
        if constexpr (std::is_same_v<T, bool>) {
            std::uint8_t byte = 0;
            if (!get(byte) || byte > 1) return false;
            value = byte == 1;
            return true;
        } else if constexpr (Scalar<T>) {
            if (rest_.size() < sizeof value) return false;
            rest_.copy(reinterpret_cast<char*>(&value), sizeof value);
            rest_.remove_prefix(sizeof value);
            return true;
        } else if constexpr (requires { value.fields(); }) {
            return std::apply([this](auto&... field) { return (this->get(field) && ...); }, value.fields());
        } else {
            std::uint32_t count = 0;
            return get(count) && count <= rest_.size() && get_items(value, count);
        }
    }

    template <std::size_t Tag = 0>
    bool get_message(std::size_t tag, Message& message) {
        if constexpr (Tag == std::variant_size_v<Message>) {
            return false;
        } else {
            return tag == Tag ? get(message.emplace<Tag>()) : get_message<Tag + 1>(tag, message);
        }
    }

private:
    bool get_items(std::string& text, std::uint32_t count) {
        text = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return true;
    }

    template <class Item>
    bool get_items(std::vector<Item>& items, std::uint32_t count) {
        while (items.size() < count) {
            if (!get(items.emplace_back())) return false;
        }
        return true;
    }

    std::string_view rest_;
};

}  // namespace

void encode(const Message& message, std::string& frames) {
    const auto start = frames.size();
    std::uint32_t length = 0;
    Encoder encoder(frames);
    encoder.put(length);
    encoder.put(static_cast<std::uint8_t>(message.index()));
    std::visit([&](const auto& body) { encoder.put(body); }, message);
    length = static_cast<std::uint32_t>(frames.size() - start - sizeof length);
    std::memcpy(&frames[start], &length, sizeof length);
}

void FrameReader::feed(std::string_view bytes) {
    buffer_.erase(0, std::exchange(consumed_, 0));
    buffer_ += bytes;
}

Result<std::optional<Message>> FrameReader::next() {
    const auto waiting = std::string_view(buffer_).substr(consumed_);
    std::uint32_t length = 0;
    if (!Decoder(waiting).get(length)) return std::nullopt;
    if (length > largest_frame) return fail("a message of {} bytes is over the limit of {}", length, largest_frame);
    if (waiting.size() < sizeof length + length) return std::nullopt;
    consumed_ += sizeof length + length;

    Decoder decoder(waiting.substr(sizeof length, length));
    std::uint8_t tag = 0;
    Message message;
    if (!decoder.get(tag) || !decoder.get_message(tag, message) || !decoder.at_end()) {
        return fail("a message is malformed");
    }
    return std::optional(std::move(message));
}

}  // namespace berm::protocol
