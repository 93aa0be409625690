# The fuzz targets. The unit tests replay their seeds and past failures; tools/fuzz.sh builds them with libFuzzer.
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)

# Past failures become string literals, so that the tests need no files.
file(GLOB failures CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_LIST_DIR}/failures tests/fuzz/failures/*/*)
set(failure_rows "")
foreach(failure ${failures})
  file(READ tests/fuzz/failures/${failure} hex HEX)
  file(SIZE ${CMAKE_CURRENT_LIST_DIR}/failures/${failure} size)
  string(REGEX REPLACE ".." "\\\\x\\0" bytes "${hex}")
  string(APPEND failure_rows "{\"${failure}\", {\"${bytes}\", ${size}}},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tests/fuzz/failures/${failure})
endforeach()
file(CONFIGURE OUTPUT generated/fuzz_failures.inc CONTENT "${failure_rows}" @ONLY)

if(CMAKE_BUILD_TYPE STREQUAL "Fuzz")
  add_executable(fuzzer ${fuzz_sources})
  # Only the parsers' own branches should guide it.
  target_compile_options(fuzzer PRIVATE -O0 -fno-sanitize=fuzzer-no-link)
  target_link_libraries(fuzzer PRIVATE ${helper_libraries} cli guest-helper -fsanitize=fuzzer)
endif()
