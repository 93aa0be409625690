#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "helpers/dockerfile/syntax.hpp"
#include "helpers/inspect/dockerfile.hpp"

namespace berm::inspect {
namespace {

DockerfileReading reading_of(std::string_view text, const Strings& arguments = {}, const std::string& target = "") {
    return read_dockerfile(text, arguments, target).value();
}

std::string dockerfile_error(std::string_view text, const std::string& target = "") {
    return read_dockerfile(text, {}, target).error().message;
}

TEST(Dockerfile, BasesComeFromArgumentsAndNeededStagesAlone) {
    const auto* text =
        "ARG V=\"3\" R\nARG I=${R:+$R/}python:$V\nfrom $I as A\nFROM unused\nFROM a AS b\n"
        "COPY --from=uv:1 /a /\nRUN --mount=from=m,target=/m x\nFROM later";
    EXPECT_EQ(reading_of(text, {}, "B").bases, (Strings{"uv:1", "m", "python:3"}));
    EXPECT_EQ(reading_of(text, {"R=a.test", "V=4"}, "a").bases, Strings{"a.test/python:4"});
    EXPECT_EQ(reading_of(text).bases, Strings{"later"});
}

TEST(Dockerfile, SourcesCoverAllThatIsRead) {
    const auto sources = [](const std::string& line) { return reading_of("FROM scratch\n" + line).sources; };
    EXPECT_EQ(sources("COPY --chown=a ./a/ /b*.c to"), (Strings{"a", "b*.c"}));
    EXPECT_EQ(sources(R"(ADD ["a b", "https://a.test/c", "to"])"), Strings{"a b"});
    EXPECT_EQ(sources("COPY a/$B/c \"d\" a/../e f/**/g to"), (Strings{"a", "", "", "f"}));
    EXPECT_EQ(sources("RUN --mount=target=/a --mount=type=cache,target=/b --mount=type=bind,src=c x"),
              (Strings{"", "c"}));
    EXPECT_EQ(sources("COPY <<A to\nCOPY b c\nA\nRUN cat <<-'B'\nCOPY d e\n\tB\n# COPY f g"), Strings{});
}

TEST(Dockerfile, LinesAreJoinedAsDockerJoinsThem) {
    EXPECT_EQ(reading_of("\xef\xbb\xbf"
                         "FROM scratch\r\nrun a \\ \r\n\r\n # b\r\n  c\\\nd")
                  .text,
              "FROM scratch\nRUN a   cd\n");
    EXPECT_EQ(reading_of("# escape=`\nFROM scratch\nRUN a\\\nRUN b`\nc").text,
              "# escape=`\nFROM scratch\nRUN a\\\nRUN bc\n");
}

TEST(Dockerfile, AnErrorNamesItsLine) {
    EXPECT_EQ(dockerfile_error("# nothing"), "it has no FROM");
    EXPECT_EQ(dockerfile_error("ARG A\n\nFROM $A"), "line 3: $A is empty. Give its ARG a value");
    EXPECT_EQ(dockerfile_error("FROM a\nRUN <<B\nc"), "line 2: no line ends the here-document B");
    EXPECT_EQ(dockerfile_error("FROM a", "b"), "it has no stage named b. Check the build's target");
    EXPECT_TRUE(dockerfile_error("FROM oci:/etc").starts_with("line 1: 'oci:/etc' is not an image's name"));
}

RC_GTEST_PROP(Dockerfile, TheBuilderGetsNoImageButTheStandIns, ()) {
    const Strings pieces{"FROM ",
                         "FROM a AS b\n",
                         "\nCOPY --from=",
                         "\nRUN --mount=from=",
                         "\nARG A=",
                         "a",
                         "b",
                         "0",
                         " x y",
                         "\n",
                         "\\\n",
                         "$A",
                         "${A:-",
                         "}",
                         "\"",
                         " <<E",
                         "\nE\n",
                         "#"};
    const auto text =
        "ARG A=c\nFROM d\n" + join(*rc::gen::resize(12, rc::gen::container<Strings>(rc::gen::elementOf(pieces))), "");
    const auto reading = read_dockerfile(text, {}, "");
    const auto written = reading ? parse_dockerfile(reading->text).value() : std::vector<Instruction>{};
    for (const auto& instruction : written) {
        if (instruction.keyword != "FROM") continue;
        const auto name = quoted_words(instruction.rest).at(0);
        RC_ASSERT(name == "scratch" || name == "b" || name.starts_with("localhost/base-"));
    }
}

}  // namespace
}  // namespace berm::inspect
