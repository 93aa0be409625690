#include "tiers/kubernetes/pod_note.hpp"

#include <unistd.h>

#include "base/json.hpp"
#include "base/locked_note.hpp"

namespace berm::kubernetes {
namespace {

constexpr int note_format = 1;
constexpr const char* way_to_note = "pod";

}  // namespace

Path notes_folder(const Path& data) {
    return data / "pods";
}

Result<Fd> PodNote::write() const {
    const Json json{{"format", note_format},
                    {"context", to_json(cluster.context)},
                    {"namespace", cluster.space},
                    {"kubeconfig", to_json(cluster.files)},
                    {"state", to_json(state.str())},
                    {"roots", to_json(scope.roots)},
                    {"caches", scope.has_caches ? 1 : 0},
                    {"server", cluster.server},
                    {"most_bytes", scope.most_bytes},
                    {"keeps_work", keeps_work ? 1 : 0},
                    {"deadline", deadline},
                    {"kept", to_json(kept_roots)}};
    TRY(replace_file(state / way_to_note, file.str(), Durability::on_disk));
    return write_locked_note(file, json_line(json), Durability::on_disk);
}

Result<PodNote> PodNote::read(const Path& file) {
    const auto json = parse_json(TRY(read_file(file))).value_or(Json());
    if (number_at(json, "/format") != note_format)
        return fail("{} is damaged, or from a later berm. Use that one, or delete the pod and the file", file);
    return PodNote{file,
                   {text_at(json, "/context"), text_at(json, "/namespace"), text_at(json, "/kubeconfig"),
                    text_at(json, "/server")},
                   text_at(json, "/state"),
                   {strings_of(array_at(json, "/roots")), static_cast<std::uint64_t>(number_at(json, "/most_bytes")),
                    number_at(json, "/caches") != 0},
                   number_at(json, "/keeps_work") != 0,
                   number_at(json, "/deadline"),
                   strings_of(array_at(json, "/kept"))};
}

Result<std::optional<PodNote>> PodNote::of_sandbox(const Path& state) {
    const Path file = contents_of(state / way_to_note);
    auto note = read(file);
    if (!note && note.error().code == ENOENT) return std::nullopt;
    return std::optional(TRY(std::move(note)));
}

void PodNote::withdraw() const {
    unlink(file.c_str());
}

}  // namespace berm::kubernetes
