#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>

#include <csignal>

#include "base/files.hpp"
#include "base/process.hpp"
#include "cli/doctor/doctor.hpp"

namespace berm::cli::doctor {
namespace {

constexpr int comfortable_cores = 8;
constexpr double comfortable_memory = 32;
constexpr double comfortable_gpu_memory = 12;
// Firmware and the kernel keep some of what is sold.
constexpr double as_sold = 1.08;

double gigabytes(std::uint64_t bytes) {
    return static_cast<double>(bytes) / static_cast<double>(gibibytes(1).count);
}

// In gigabytes, of all the cards together.
double gpu_memory() {
    std::uint64_t bytes = 0;
    for (const auto& card : names_in("/sys/class/drm")) {
        if (card.starts_with("card") && !contains(card, '-'))
            bytes += parse_unsigned(trim(contents_of(Path("/sys/class/drm") / card / "device/mem_info_vram_total")))
                         .value_or(0);
    }
    const auto program = find_program("nvidia-smi", safe_search_path());
    const auto null = open_file("/dev/null", O_RDWR);
    auto pipe = make_pipe();
    if (!program || !null || !pipe) return gigabytes(bytes);
    auto asked = Child::spawn(
        {{program->str(), "--query-gpu=memory.total", "--format=csv,noheader,nounits"}, environment_entries(), "/"},
        null->get(), pipe->writer.get(), null->get());
    pipe->writer.close();
    // With a stuck driver, nvidia-smi neither answers nor dies.
    std::string answer;
    for (std::string piece;
         wait_for(pipe->reader.get(), POLLIN, 5000) && !(piece = read_some(pipe->reader.get()).value_or("")).empty();)
        answer += piece;
    if (asked) kill(asked->release(), SIGKILL);
    for (const auto line : split(answer, '\n')) bytes += mebibytes(parse_unsigned(trim(line)).value_or(0)).count;
    return gigabytes(bytes);
}

// At 4 bits, a billion weights take about 0.6 GB, and the context a fifth more and one.
std::string largest_model_in(double room) {
    std::string largest;
    for (const int billions : {1, 3, 7, 14, 32, 70, 120}) {
        if ((billions * 0.6 * 1.2) + 1 <= room) largest = fmt::format("{}B", billions);
    }
    return largest;
}

Diagnosis models_that_fit(double gpu, double memory) {
    const auto on_gpu = largest_model_in(gpu);
    // The other half of the memory is for tasks.
    const auto on_cpu = largest_model_in(memory / 2);
    return {"models", gpu * as_sold >= comfortable_gpu_memory ? Status::ok : Status::warning,
            fmt::format("at 4 bits, {} on the GPU, and {} in memory, slowly",
                        on_gpu.empty() ? "none fits" : "up to " + on_gpu + " fits",
                        on_cpu.empty() ? "none" : "up to " + on_cpu)};
}

// Partitions and mapped devices lead to the disk beneath.
std::optional<std::string> drive_of(Path path) {
    while (!exists(path)) path = path.parent();
    const auto status = status_of(real_path(path).value_or(path));
    if (!status) return std::nullopt;
    auto device = real_path(fmt::format("/sys/dev/block/{}:{}", major(status->st_dev), minor(status->st_dev)));
    if (!device) return std::to_string(status->st_dev);
    for (auto beneath = names_in(*device / "slaves"); !beneath.empty(); beneath = names_in(*device / "slaves"))
        *device = real_path(*device / "slaves" / beneath.front()).value_or("/");
    return (exists(*device / "partition") ? device->parent() : *device).name();
}

Diagnosis examine_weights(const Host& host) {
    Strings found;
    Strings sharing;
    for (const Path& folder :
         {Path(environment_variable("OLLAMA_MODELS")), host.home / ".ollama/models",
          Path("/usr/share/ollama/.ollama/models"), Path("/var/lib/ollama"), host.home / ".lmstudio/models",
          host.home / ".cache/llama.cpp", host.home / ".cache/huggingface/hub"}) {
        if (!folder.is_absolute() || !is_folder(folder) || contains(found, host.abbreviated(folder))) continue;
        found.push_back(host.abbreviated(folder));
        if (drive_of(folder) == drive_of(host.data)) sharing.push_back(found.back());
    }
    if (sharing.empty())
        return {"weights", Status::ok,
                found.empty() ? "none were found" : some_of(found) + ": not on the drive of berm's data"};
    return {"weights", Status::warning,
            some_of(sharing) +
                ": on the same drive as berm's data, so a busy task slows a model's loading. BERM_DATA_DIR or "
                "OLLAMA_MODELS can name another"};
}

}  // namespace

Diagnoses examine_rig(const Host& host) {
    cpu_set_t usable;
    const int cores = sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : get_nprocs();
    struct sysinfo machine{};
    sysinfo(&machine);
    const auto memory = gigabytes(machine.totalram * machine.mem_unit);
    const auto gpu = gpu_memory();
    const auto against = [](const char* name, const std::string& has, bool is_enough, const std::string& advice) {
        return Diagnosis{name, is_enough ? Status::ok : Status::warning, is_enough ? has : has + "; " + advice};
    };
    return {against("cores", std::to_string(cores), cores >= comfortable_cores,
                    fmt::format("{} are comfortable. Run one task at a time, or share them out with --cpus",
                                comfortable_cores)),
            against("ram", fmt::format("{:.0f} GB", memory), memory * as_sold >= comfortable_memory,
                    fmt::format("{} are comfortable beside a local model. Hold tasks to less with --memory",
                                comfortable_memory)),
            against("gpu", gpu == 0 ? "no NVIDIA or AMD memory was found" : fmt::format("{:.0f} GB", gpu),
                    gpu * as_sold >= comfortable_gpu_memory,
                    fmt::format("{} GB run a 7-14B model at 4 bits. Use a smaller model, or a hosted one",
                                comfortable_gpu_memory)),
            models_that_fit(gpu, memory), examine_weights(host)};
}

}  // namespace berm::cli::doctor
