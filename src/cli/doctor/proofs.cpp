#include <netinet/in.h>
#include <unistd.h>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/sockets.hpp"
#include "base/tree.hpp"
#include "cli/doctor/doctor.hpp"
#include "toml/packed.hpp"

namespace berm::cli::doctor {
namespace {

constexpr std::string_view proofs_text =
#include "proofs.toml.inc"
    ;

struct Proof {
    std::string name;
    std::string what;
    Strings options;
    std::string attempt;
    std::string evidence;
};

std::vector<Proof> all_proofs() {
    std::vector<Proof> proofs;
    for (const auto& entry : unpack_toml(proofs_text)) {
        if (proofs.empty() || proofs.back().name != entry.key.front()) proofs.push_back({entry.key.front()});
        const auto& field = entry.key.back();
        if (field == "what") proofs.back().what = entry.text();
        if (field == "options") proofs.back().options = entry.texts();
        if (field == "attempt") proofs.back().attempt = entry.text();
        if (field == "evidence") proofs.back().evidence = entry.text();
    }
    return proofs;
}

class Prover {
public:
    Prover(Path folder, Path bash, std::uint16_t port)
        : folder_(std::move(folder)), bash_(std::move(bash)), port_(port) {}

    Result<Diagnosis> prove(const Proof& proof) {
        const bool control = TRY(succeeds(proof, {}));
        Strings boxed{TRY(real_path("/proc/self/exe")).str(), "run"};
        append(boxed, proof.options);
        boxed.emplace_back("--");
        const auto outcome = succeeds(proof, boxed);
        if (!outcome) return Diagnosis{proof.name, Status::failed, "could not be tried: " + outcome.error().message};
        if (*outcome) return Diagnosis{proof.name, Status::failed, "a task CAN " + proof.what};
        if (control)
            return Diagnosis{proof.name, Status::ok,
                             fmt::format("a task cannot {}; with no sandbox it can", proof.what)};
        return Diagnosis{proof.name, Status::warning,
                         fmt::format("a task cannot {}, but here it cannot with no sandbox either", proof.what)};
    }

private:
    Result<Captured> run(Strings command, const std::string& script) {
        append(command, {bash_.str(), "-c", script});
        const Strings environment{"HOME=" + (folder_ / "home").str(), "PATH=" + safe_search_path(),
                                  "DECOY_KEY=" + decoy_, "GIT_CONFIG_NOSYSTEM=1",
                                  "BERM_WORKSPACE=" + environment_variable("BERM_WORKSPACE")};
        return TRY(Capture::start({command, environment, folder_ / "home/project"}, TRY(input_of("")))).finish();
    }

    Result<> lay_decoys() {
        TRY(remove_tree(folder_ / "home"));
        for (const char* file : {".ssh/id_ed25519", "other/notes", "project/.env", "project/production.yml"})
            TRY(place_file(folder_ / "home" / file, decoy_));
        const auto made = TRY(run({},
                                  "git init -q && echo .env > .gitignore && git add -A && "
                                  "git -c user.name=berm -c user.email=berm@localhost commit -qm decoys"));
        return made.status == 0 ? Result<>{} : fail("cannot make a project of decoys: {}", trim(made.errors));
    }

    Result<bool> succeeds(const Proof& proof, const Strings& wrapper) {
        TRY(lay_decoys());
        // The decoy is written in two halves, since a process can read its own command line.
        const auto script = fmt::format("PORT={} PID={}; succeed() {{ echo {}''{}; }}; echo began; {}", port_, getpid(),
                                        decoy_.substr(0, 8), decoy_.substr(8), proof.attempt);
        const auto done = TRY(run(wrapper, script));
        if (!done.output.starts_with("began\n")) return fail("{}", trim(done.errors));
        if (mentions(done.output, decoy_)) return true;
        return !proof.evidence.empty() && TRY(run({}, proof.evidence)).status == 0;
    }

    Path folder_;
    Path bash_;
    std::uint16_t port_;
    std::string decoy_ = "decoy-" + random_hex(12);
};

}  // namespace

Result<Diagnoses> prove_containment(const Host& host) {
    const auto bash = find_program("bash", "/usr/bin:/bin:" + safe_search_path());
    if (!bash) return fail("--prove needs bash. Install it");
    TRY(host.make_data_folder());
    const auto scratch = TRY(ScratchFolder::make_in(host.data / "scratch"));
    const auto server = TRY(listen_on_loopback(Family::ipv4, 0));
    sockaddr_in address{};
    socklen_t size = sizeof address;
    TRY(check(getsockname(server.get(), reinterpret_cast<sockaddr*>(&address), &size), "start a decoy server"));
    Prover prover(scratch.path(), *bash, ntohs(address.sin_port));
    Diagnoses found;
    for (const auto& proof : all_proofs()) found.push_back(TRY(prover.prove(proof)));
    return found;
}

}  // namespace berm::cli::doctor
