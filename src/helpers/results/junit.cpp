// JUnit XML has no standard. This reads what Surefire, Gradle, GoogleTest and their imitators agree on.

#include <expat.h>

#include <memory>

#include "helpers/results/parsers.hpp"
#include "protocol/report_limits.hpp"

namespace berm::results {
namespace {

std::string_view attribute(const XML_Char** attributes, std::string_view name) {
    for (; *attributes != nullptr; attributes += 2) {
        if (name == *attributes) return attributes[1];
    }
    return {};
}

class JUnitReader {
public:
    JUnitReader(std::string_view runner, Tally& tally) : runner_(runner), tally_(tally) {}

    Result<> read(std::string_view xml) {
        if (!parser_) return fail("there is no memory to parse it");
        XML_SetUserData(parser_.get(), this);
        XML_SetElementHandler(
            parser_.get(),
            [](void* self, const XML_Char* name, const XML_Char** attributes) {
                static_cast<JUnitReader*>(self)->open(name, attributes);
            },
            [](void* self, const XML_Char* name) { static_cast<JUnitReader*>(self)->close(name); });
        // Entities, which can expand without bound, can be declared only in a DOCTYPE.
        XML_SetStartDoctypeDeclHandler(parser_.get(), [](void* self, auto... /*declaration*/) {
            static_cast<JUnitReader*>(self)->stop("it has a DOCTYPE, which a report may not have");
        });
        if (XML_Parse(parser_.get(), xml.data(), static_cast<int>(xml.size()), XML_TRUE) == XML_STATUS_OK) return {};
        if (!refusal_.empty()) return fail("{}", refusal_);
        return fail("its XML is damaged in line {}: {}", XML_GetCurrentLineNumber(parser_.get()),
                    XML_ErrorString(XML_GetErrorCode(parser_.get())));
    }

private:
    void stop(std::string why) {
        refusal_ = std::move(why);
        XML_StopParser(parser_.get(), XML_FALSE);
    }

    void open(std::string_view element, const XML_Char** attributes) {
        if (++depth_ > report_limits::nesting)
            return stop(fmt::format("it is nested more than {} deep", report_limits::nesting));
        if (depth_ == 1 && element != "testsuites" && element != "testsuite")
            return stop("it is XML, but not JUnit's: it starts with neither <testsuites> nor <testsuite>");
        if (element == "testsuite") {
            suites_.emplace_back(attribute(attributes, "name").substr(0, report_limits::name_bytes));
        } else if (element == "testcase") {
            open_case(attributes);
        } else if (test_ && (element == "failure" || element == "error")) {
            test_->outcome = TestOutcome::failed;
        } else if (test_ && element == "skipped" && test_->outcome != TestOutcome::failed) {
            test_->outcome = TestOutcome::skipped;
        }
    }

    void open_case(const XML_Char** attributes) {
        const auto status = attribute(attributes, "status");
        // A case without a status is from --gtest_list_tests.
        if (runner_ == "googletest" && status.empty()) return;
        auto suite = attribute(attributes, "classname");
        if (suite.empty()) suite = attribute(attributes, "file");
        if (suite.empty() && !suites_.empty()) suite = suites_.back();
        test_ = {std::string(suite), std::string(attribute(attributes, "name")), TestOutcome::passed};
        if (status == "notrun" || status == "disabled" || status == "skipped" ||
            attribute(attributes, "result") == "skipped")
            test_->outcome = TestOutcome::skipped;
        if (status == "fail" || status == "failed") test_->outcome = TestOutcome::failed;
    }

    void close(std::string_view element) {
        --depth_;
        if (element == "testsuite" && !suites_.empty()) suites_.pop_back();
        if (element != "testcase" || !test_) return;
        const auto [suite, name, outcome] = *std::exchange(test_, std::nullopt);
        // These names stand for a class that could not be set up.
        const bool is_whole_class = name.empty() || name == "initializationError" || name == "classMethod" ||
                                    name == "executionError" || (runner_ == "maven" && name == suite);
        tally_.add(suite, name, is_whole_class && outcome == TestOutcome::failed ? TestOutcome::unloadable : outcome);
    }

    std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate(nullptr), XML_ParserFree};
    std::string_view runner_;
    Tally& tally_;
    std::size_t depth_ = 0;
    Strings suites_;
    std::optional<TestResult> test_;
    std::string refusal_;
};

}  // namespace

Result<> read_junit(std::string_view xml, std::string_view runner, Tally& tally) {
    auto read = tally.blank();
    TRY(JUnitReader(runner, read).read(xml));
    // Listing its tests is no run of GoogleTest.
    if (runner != "googletest" || !read.report().tests.empty() || mentions(xml, " failures=")) read.add_runner(runner);
    tally.add_all(read.report());
    return {};
}

}  // namespace berm::results
