#pragma once

// The templates that frames.hpp declares. Only a file that instantiates them includes this, since it is heavy.

#include <bit>
#include <boost/mp11/algorithm.hpp>
#include <boost/pfr/core.hpp>
#include <cstring>

#include "protocol/collector_messages.hpp"
#include "protocol/container_messages.hpp"
#include "protocol/helper_messages.hpp"
#include "protocol/inspect_messages.hpp"
#include "protocol/machine_messages.hpp"
#include "protocol/pod_messages.hpp"
#include "protocol/quarantine_messages.hpp"
#include "protocol/review_messages.hpp"
#include "protocol/streams.hpp"
#include "protocol/terminal_messages.hpp"

namespace berm::protocol {
namespace codec {

static_assert(std::endian::native == std::endian::little);

// A message's place in this list is its tag on every hop. Add at the end: a pod or a supervisor can outlive an upgrade.
using Tags = boost::mp11::mp_list<
    Hello, Failed, Data, Credit, End, Reset, Configure, Ready, Spawn, Signal, Resize, Stop, Suspended, Exited, Connect,
    ListFolders, ReadFiles, Entries, Content, Done, Attach, Detach, Started, Finished, Lookup, Route, Clash,
    SetUpGateway, GatewayReady, NewRules, Decided, Notice, ChangeNetwork, CommandRefused, CommandWaits, CommandGone,
    CommandAnswer, Questions, Reply, Inspect, Status, ExamineModel, ModelFacts, DecoyOpened, FilesRead, RunProgram,
    ProgramEnded, Boot, MachineUse, OpenLayer, SetUpDocker, ContainerPort, Put, FillPod, Tree, TakeCheckpoint,
    CheckpointTaken, Delivered, ReportPiece, OpenRepository, RepositoryState, CommitFiles, PathNotes, FilesCommitted,
    ListHeld, HeldCommits, PackCommits, SetUpDialler, Dial, OpenAuthorities, DialFailed, ParseReports, TestReport,
    ParseToml, TomlEntries, ParseDevcontainer, Devcontainer, DetectStacks, StarterFile, FindManifest, Blob,
    ImageManifest, ParseImageConfig, ImageConfig, ReviewChange, FindingList, FindChangedTestSettings, PathList,
    FindKeptLine, ScanFolder, review::Scan, review::PageFacts, review::Event, AskGit, OpenSubmodule, Answered,
    OpenQuarantine, CheckPack, PackChecked, PortsInside, BrowserStarted, HooksSkipped, ReadAgentFile, Mentions,
    ParseSteps, StepList, RenewCredentials, NewCredentials, ParseComposition, Composition, Peer, Listening,
    ServiceOutput, ParseDockerfile, DockerfileReading, ParseImageLabel, ParseFeature, Feature, ImageLogin, JoinBridge,
    AddLink, RemoveLink, KnownNames, OpenShared, SendChanges, SharedFile, TaskAuthorities>;

// A hop whose two ends are always of one release numbers its own messages, downwards from the last tag.
template <class Messages>
inline constexpr bool has_own_tags = false;

template <class Messages, class Body>
constexpr std::uint8_t tag_of() {
    using boost::mp11::mp_find;
    if constexpr (boost::mp11::mp_contains<Tags, Body>::value) {
        return mp_find<Tags, Body>::value;
    } else {
        static_assert(has_own_tags<Messages> &&
                      boost::mp11::mp_size<Tags>::value + mp_find<Messages, Body>::value < 256);
        return 255 - mp_find<Messages, Body>::value;
    }
}

template <class T>
concept Scalar = std::is_integral_v<T> || std::is_enum_v<T> || std::is_same_v<T, Duration>;
template <class T>
concept Optional = requires(T value) { value.has_value(); };

template <class T>
void put(std::string& out, const T& value) {
    if constexpr (Scalar<T>) {
        out.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (std::is_aggregate_v<T>) {
        boost::pfr::for_each_field(value, [&](const auto& member) { put(out, member); });
    } else if constexpr (Optional<T>) {
        put(out, value.has_value());
        if (value) put(out, *value);
    } else if constexpr (std::is_same_v<T, Path>) {
        put(out, value.str());
    } else {
        put(out, static_cast<std::uint32_t>(value.size()));
        if constexpr (std::is_same_v<T, std::string>) {
            out += value;
        } else {
            for (const auto& item : value) put(out, item);
        }
    }
}

// Takes a value off the front of `rest`. False if the bytes are no such value.
template <class T>
bool take(std::string_view& rest, T& value) {
    if constexpr (std::is_same_v<T, bool>) {
        std::uint8_t byte = 0;
        if (!take(rest, byte) || byte > 1) return false;
        value = byte == 1;
    } else if constexpr (Scalar<T>) {
        if (rest.size() < sizeof value) return false;
        rest.remove_prefix(rest.copy(reinterpret_cast<char*>(&value), sizeof value));
    } else if constexpr (std::is_aggregate_v<T>) {
        bool is_whole = true;
        boost::pfr::for_each_field(value, [&](auto& member) { is_whole = is_whole && take(rest, member); });
        return is_whole;
    } else if constexpr (Optional<T>) {
        bool is_set = false;
        return take(rest, is_set) && (!is_set || take(rest, value.emplace()));
    } else {
        std::uint32_t count = 0;
        if (!take(rest, count) || count > rest.size()) return false;
        if constexpr (std::is_constructible_v<T, std::string_view>) {
            value = T(rest.substr(0, count));
            rest.remove_prefix(count);
        } else {
            while (value.size() < count) {
                if (!take(rest, value.emplace_back())) return false;
            }
        }
    }
    return true;
}

template <class... Bodies>
Result<> decode(std::string_view frame, std::variant<Bodies...>& message) {
    using Messages = std::variant<Bodies...>;
    std::uint8_t tag = 0;
    if (take(frame, tag) && ((tag != tag_of<Messages, Bodies>()) && ...))
        return fail("a message of kind {} is not for this link", tag);
    const bool is_whole =
        ((tag == tag_of<Messages, Bodies>() && take(frame, message.template emplace<Bodies>())) || ...);
    return is_whole && frame.empty() ? Result<>{} : fail("a message is malformed");
}

}  // namespace codec

template <class Messages>
void encode(const Messages& message, std::string& frames) {
    const auto start = frames.size();
    std::uint32_t length = 0;
    codec::put(frames, length);
    std::visit(
        [&]<class Body>(const Body& body) {
            codec::put(frames, codec::tag_of<Messages, Body>());
            codec::put(frames, body);
        },
        message);
    length = static_cast<std::uint32_t>(frames.size() - start - sizeof length);
    std::memcpy(&frames[start], &length, sizeof length);
}

template <class Messages>
Result<std::optional<Messages>> FrameReader::next() {
    const auto frame = TRY(next_frame(largest_frame_of<Messages>));
    if (!frame) return std::nullopt;
    Result<std::optional<Messages>> message = std::nullopt;
    TRY(codec::decode(*frame, message->emplace()));
    return message;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define BERM_CODEC(Messages)                             \
    template void encode(const Messages&, std::string&); \
    template Result<std::optional<Messages>> FrameReader::next()
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace berm::protocol
