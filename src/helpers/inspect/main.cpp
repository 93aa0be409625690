// berm-inspect: reads a stranger's berm.toml, devcontainer.json, manifests, plans or image documents. It links no
// library that would slow a start.

#include "boundary/helper/confinement.hpp"
#include "boundary/helper/helper.hpp"
#include "helpers/inspect/agent_files.hpp"
#include "helpers/inspect/compose.hpp"
#include "helpers/inspect/devcontainer.hpp"
#include "helpers/inspect/dockerfile.hpp"
#include "helpers/inspect/manifest.hpp"
#include "helpers/inspect/stacks.hpp"
#include "helpers/inspect/step_list.hpp"
#include "toml/toml_file.hpp"

namespace berm {
namespace {

using namespace protocol;

Result<> serve(const InspectLink::Peer& berm) {
    const auto request = TRY(berm.receive(for_ever));
    const auto* detect = std::get_if<DetectStacks>(&request);
    TRY(confine::confine_helper({.readable = detect != nullptr ? std::vector{detect->project} : std::vector<Path>{}}));
    const auto read = [&](const Blob& blob) -> Result<std::string> {
        berm.send(blob);
        return TRY(berm.expect<Content>(for_ever)).bytes;
    };
    using Answer = Result<FromInspect>;
    berm.send(TRY(std::visit(
        Cases{
            [](const ParseToml& file) -> Answer { return TomlEntries{TRY(parse_toml(file.text, file.file_name))}; },
            [](const ParseDevcontainer& file) -> Answer {
                return TRY(parse_devcontainer(file.text, file.file, file.project, file.lock));
            },
            [](const ParseImageLabel& label) -> Answer { return TRY(parse_image_label(label.text, label.project)); },
            [](const ParseFeature& file) -> Answer {
                return TRY(parse_feature(file.text, file.devcontainer, file.project));
            },
            [](const DetectStacks& wanted) -> Answer { return stacks::starter_file(wanted.project, wanted.installed); },
            [&](const FindManifest& list) -> Answer {
                return TRY(
                    (list.is_saved ? inspect::find_saved_manifest : inspect::find_manifest)(list.text, list.tag, read));
            },
            [](const ParseImageConfig& config) -> Answer { return TRY(inspect::parse_image_config(config.text)); },
            [&](const ReadAgentFile& file) -> Answer { return inspect::serve_agent_files(berm, file); },
            [](const ParseDockerfile& file) -> Answer {
                return TRY(inspect::read_dockerfile(file.text, file.arguments, file.target));
            },
            [](const ParseSteps& file) -> Answer { return TRY(parse_steps(file.text, file.file_name)); },
            [&](const ParseComposition& file) -> Answer { return TRY(parse_composition(file)); },
            [&](const Content& /*content*/) -> Answer { return unexpected(request); }},
        request)));
    return {};
}

}  // namespace
}  // namespace berm

int main(int count, char** arguments) {
    berm::run_helper({arguments, arguments + count}, berm::serve);
}
