#include "helpers/guest/reports/go_events.hpp"

#include "base/json.hpp"

namespace berm::guest {

std::string GoEvents::take(std::string_view line) {
    const auto event = line.starts_with('{') ? parse_json(line) : std::nullopt;
    const auto action = event ? text_at(*event, "/Action") : "";
    if (action.empty()) {
        // Before Go 1.24, a package that does not compile has no events.
        if (line.starts_with("FAIL\t") && line.ends_with(" failed]\n"))
            write_journal_(
                result_line({std::string(cut(cut(line, '\t').second, ' ').first), "", TestOutcome::unloadable}));
        return std::string(line);
    }
    auto text = text_at(*event, "/Output");
    const auto name = text_at(*event, "/Package");
    if (name.empty()) return text;
    const auto test = text_at(*event, "/Test");
    auto& package = packages_[name];
    if (action == "output") take_output(package, test, text);
    if (action == "run") package.running[test];
    if (action == "pass" || action == "fail" || action == "skip") {
        if (test.empty()) return end_package(name, action == "fail");
        const auto unless_failed = action == "pass" ? TestOutcome::passed : TestOutcome::skipped;
        // Go says that a test passed if the program exits with 0 in the middle of it.
        const bool has_failed = action == "fail" || package.announced.erase(test) == 0;
        end_test(package, {name, test, has_failed ? TestOutcome::failed : unless_failed});
    }
    return is_verbose_ ? text : "";
}

void GoEvents::take_output(Package& package, const std::string& test, const std::string& text) const {
    if (test.empty() && (text == "PASS\n" || text == "FAIL\n")) package.has_summed_up = true;
    if (mentions(text, "--- PASS: ") || mentions(text, "--- SKIP: ")) package.announced.insert(test);
    if (is_verbose_ || text.starts_with("=== ")) return;
    const auto running = package.running.find(test);
    if (running == package.running.end()) {
        package.text += text;
        package.last_line = text;
    } else if (trim(text).starts_with("--- FAIL: ")) {
        running->second.insert(0, text);
    } else {
        running->second += text;
    }
}

void GoEvents::end_test(Package& package, const TestResult& result) {
    write_journal_(result_line(result));
    package.has_tests = true;
    const auto ended = package.running.extract(result.name);
    if (result.outcome != TestOutcome::failed) return;
    package.has_failed_test = true;
    if (ended) package.text += ended.mapped();
}

std::string GoEvents::end_package(const std::string& name, bool has_failed) {
    auto package = std::move(packages_.extract(name).mapped());
    for (const auto& [test, text] : std::map(package.running)) {
        // A benchmark has no event for its end.
        if (test.starts_with("Benchmark")) continue;
        end_test(package, {name, test, TestOutcome::failed});
    }
    if (package.has_tests && !package.has_summed_up) is_cut_short_ = true;
    if (has_failed && !package.has_failed_test) write_journal_(result_line({name, "", TestOutcome::unloadable}));
    return has_failed ? package.text : package.last_line;
}

std::string GoEvents::finish() {
    std::string shown;
    if (!packages_.empty()) is_cut_short_ = true;
    for (const auto& [name, package] : packages_) {
        shown += package.text;
        for (const auto& [test, text] : package.running) shown += text;
    }
    if (!is_cut_short_) write_journal_("end\n");
    return shown;
}

}  // namespace berm::guest
