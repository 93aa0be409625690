#include "mcp/tools.hpp"

namespace berm::mcp {
namespace {

constexpr std::size_t most_running = 8;
constexpr std::size_t largest_file = std::size_t{4} << 20U;
constexpr std::size_t longest_answer = 100'000;
// Copying a large project for the first time takes a while.
constexpr Duration start_patience = std::chrono::minutes(30);

// An argument just as it was sent: a client's text has no escaped bytes.
std::string text_in(const Json& arguments, std::string_view name) {
    const auto* value = object_at(arguments, "").if_contains(name);
    return value != nullptr && value->is_string() ? std::string(value->get_string()) : "";
}

bool is_true(const Json& arguments, std::string_view name) {
    const auto* value = object_at(arguments, "").if_contains(name);
    return value != nullptr && *value == true;
}

}  // namespace

// The user may stop or remove a task at any time.
void Tools::forget_what_ended() {
    if (own_.empty()) return;
    const auto known = machine_.standing_of(own_, runner_);
    for (const auto& name : known ? own_ : Strings{}) {
        const bool is_ours = known->contains(name) && known->at(name).created == created_.at(name);
        if (!is_ours) std::erase(own_, name);
        if (!is_ours || !known->at(name).is_running) running_.erase(name);
    }
}

// A last slash stays, or a folder's name would become a file's.
std::string Tools::path_in(const Json& arguments) const {
    const auto path = text_in(arguments, "path");
    return machine_.path_inside(path).str() + (path.ends_with('/') ? "/" : "");
}

Result<std::string> Tools::task_of(const Json& arguments) const {
    const auto name = text_in(arguments, "task");
    if (own_.empty() && name.empty()) return fail("there is no task yet. Call start_task");
    if (name.empty() || contains(own_, name)) return name.empty() ? own_.back() : name;
    return fail("this server did not start a task '{}'. It started {}", name.substr(0, 100),
                own_.empty() ? "none: call start_task" : some_of(own_));
}

Result<std::string> Tools::running_task_of(const Json& arguments) const {
    auto name = TRY(task_of(arguments));
    if (!running_.contains(name)) return fail("{} is finished. start_task with its name goes on with it", name);
    return name;
}

Result<std::string> Tools::start_task(const Json& arguments) {
    auto name = text_in(arguments, "name");
    if (running_.contains(name)) return fail("{} is running already. finish_task ends it", name);
    if (running_.size() >= most_running) return fail("{} tasks are running. Finish one first", most_running);
    Strings words{"resume", name};
    if (!contains(own_, name)) {
        words = {"run", "--rm=false", "--detach=false"};
        if (!name.empty()) words.push_back("--name=" + name);
        for (const auto& [option, values] : options_.values()) {
            for (const auto& value : values) words.push_back(fmt::format("--{}={}", option, value));
        }
    }
    append(words, {"--", "/bin/sh", "-c", "echo \"$BERM_TASK\"; read -r line; exit 0"});
    auto input = TRY(make_pipe());
    auto run = TRY(runner_.start(words, input.reader));
    name = trim(TRY(TRY(runner_.collect(run, {.time = start_patience, .first_line_only = true})).succeeded()));
    const auto created = TRY(machine_.standing_of({name}, runner_))[name].created;
    std::erase(own_, name);
    own_.push_back(name);
    created_[name] = created;
    running_.emplace(name, Started{std::move(run), std::move(input.writer)});
    return machine_.opening_of(name, runner_);
}

Result<std::string> Tools::run_command(const Json& arguments) {
    const auto seconds = std::min<std::int64_t>(number_at(arguments, "/timeout_seconds"), 3600);
    const auto ran =
        TRY(runner_.run({"exec", TRY(running_task_of(arguments)), "--", "sh", "-c", text_in(arguments, "command")},
                        text_in(arguments, "stdin"),
                        {.time = std::chrono::seconds(seconds > 0 ? seconds : 120), .as_one_stream = true}));
    const auto& text = ran.output;
    return fmt::format("{}{}[exit status {}]", text, text.empty() || text.ends_with('\n') ? "" : "\n", ran.status);
}

Result<std::string> Tools::load(const std::string& task, const std::string& path) {
    const auto* script = R"(test -f "$1" || { echo "$1 is not a file" >&2; exit 1; }; head -c "$2" < "$1")";
    const auto ran =
        TRY(runner_.run({"exec", task, "--", "sh", "-c", script, "sh", path, std::to_string(largest_file + 1)}, "",
                        {.bytes = largest_file}));
    if (!ran.is_whole) return fail("{} is over 4M. Use run_command on it", path);
    return ran.succeeded();
}

Result<> Tools::save(const std::string& task, const std::string& path, std::string_view content) {
    const auto folder = Path(path).parent();
    const auto* script = R"(mkdir -p -- "$2" && cat > "$1")";
    TRY(TRY(runner_.run({"exec", task, "--", "sh", "-c", script, "sh", path, folder.empty() ? "." : folder.str()},
                        content, {}))
            .succeeded());
    return {};
}

Result<std::string> Tools::read_file(const Json& arguments) {
    const auto text = TRY(load(TRY(running_task_of(arguments)), path_in(arguments)));
    if (contains(text, '\0')) return fail("it is a binary file. Use run_command on it");
    std::string_view rest = text;
    auto number = std::max<std::int64_t>(number_at(arguments, "/first_line"), 1);
    for (std::int64_t skipped = 1; skipped < number && !rest.empty(); ++skipped) rest = cut(rest, '\n').second;
    std::string shown;
    const auto wanted = number_at(arguments, "/lines");
    for (auto left = wanted > 0 ? wanted : 2000; left > 0 && !rest.empty() && shown.size() < longest_answer;
         --left, ++number) {
        const auto line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
        shown += line.substr(0, longest_answer);
        if (line.size() > longest_answer) shown += "[the line goes on]\n";
        rest.remove_prefix(line.size());
    }
    return rest.empty() ? shown : fmt::format("{}[more from line {}]", shown, number);
}

Result<std::string> Tools::write_file(const Json& arguments) {
    const auto content = text_in(arguments, "content");
    TRY(save(TRY(running_task_of(arguments)), path_in(arguments), content));
    return "wrote " + count_of(content.size(), "byte");
}

Result<std::string> Tools::edit_file(const Json& arguments) {
    const auto task = TRY(running_task_of(arguments));
    const auto path = path_in(arguments);
    const auto old_text = text_in(arguments, "old_text");
    const auto new_text = text_in(arguments, "new_text");
    if (old_text.empty()) return fail("old_text is empty. Use write_file for a new file");
    const auto text = TRY(load(task, path));
    std::string edited;
    std::size_t count = 0;
    std::size_t done = 0;
    for (auto at = text.find(old_text); at != std::string::npos; at = text.find(old_text, done), ++count) {
        edited.append(text, done, at - done).append(new_text);
        done = at + old_text.size();
        if (edited.size() > 4 * largest_file) return fail("the file would be over 16M");
    }
    if (count == 0)
        return fail("old_text is not in {}{}", path, contains(text, '\r') ? ", whose lines end in CRLF" : "");
    if (count > 1 && !is_true(arguments, "replace_all"))
        return fail("old_text is in {} {} times. Give more of it, or replace_all", path, count);
    TRY(save(task, path, edited.append(text, done)));
    return "made " + count_of(count, "replacement");
}

Result<std::string> Tools::show_diff(const Json& arguments) {
    Strings words{"diff", TRY(task_of(arguments))};
    if (is_true(arguments, "stat")) words.emplace_back("--stat");
    const auto patch = TRY(TRY(runner_.run(words, "", {})).succeeded());
    return patch.empty() ? "nothing has changed" : patch;
}

Result<std::string> Tools::show_review(const Json& arguments) {
    const auto text = TRY(machine_.review_of(TRY(task_of(arguments)), runner_));
    return text.size() > longest_answer ? text.substr(0, longest_answer) + "\n[the rest is left out]" : text;
}

Result<std::string> Tools::finish(const std::string& name, Started& started) {
    started.input.close();
    const auto ran = TRY(runner_.collect(started.run, {.time = start_patience}));
    // A task on a rig outlives a lost link, and then never sees the end of its input.
    if (ran.status == 0 || !TRY(machine_.standing_of({name}, runner_))[name].is_running) return ran.errors;
    return TRY(runner_.run({"stop", name}, "", {.time = start_patience})).errors;
}

Result<std::string> Tools::finish_task(const Json& arguments) {
    auto task = running_.extract(TRY(running_task_of(arguments)));
    return finish(task.key(), task.mapped());
}

void Tools::finish_all() {
    for (auto& [name, started] : running_) started.input.close();
    for (auto& [name, started] : running_) {
        best_effort(read_all(started.run.errors.get()));
        runner_.begin();
        best_effort(finish(name, started));
    }
}

}  // namespace berm::mcp
