cmake_minimum_required(VERSION 3.22)
project(berm VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS ON) # TRY is a statement expression
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers -Werror
                    -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections,--as-needed)

# Hardening. Some compilers set a level of fortification themselves.
add_compile_options(-fstack-protector-strong -fstack-clash-protection -Wformat=2 -Wno-format-nonliteral
                    "$<$<CONFIG:Release>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-fcf-protection)
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-Wl,-z,relro,-z,now,-z,noexecstack)

# Libraries are linked statically: each shared one adds to every start, and the guest can have none.
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(tl-expected REQUIRED)
find_package(OpenSSL 3 REQUIRED) # shared, for the programs that read outside traffic, so that they get security updates
find_package(LibArchive REQUIRED) # shared too, for berm-unpack alone
find_package(EXPAT REQUIRED) # and for berm-results
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED re2)
find_library(RE2 libre2.a REQUIRED)
list(REMOVE_ITEM RE2_STATIC_LIBRARIES re2) # what remains is Abseil, where RE2 needs it
find_library(SECCOMP libseccomp.a REQUIRED)
find_library(ZLIB libz.a REQUIRED)
find_library(CRYPTO libcrypto.a REQUIRED)

# One target a folder. tools/check_layers.py reads these lines and holds the #includes to them.
function(berm_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC src)
  target_link_libraries(${name} PUBLIC ${ARGN})
  if(NOT name STREQUAL "base")
    target_precompile_headers(${name} REUSE_FROM base)
  endif()
endfunction()

berm_folder(base tl::expected Boost::headers)
target_precompile_headers(base PRIVATE <algorithm> <chrono> <functional> <list> <map> <memory> <optional> <set> <string> <variant>
                          <vector> <fmt/core.h> <tl/expected.hpp>)
berm_folder(rules base)
berm_folder(protocol base rules)
berm_folder(reports base rules protocol)
berm_folder(confine base rules ${SECCOMP})
berm_folder(pod base rules protocol ${CRYPTO})
berm_folder(guest base rules protocol reports confine pod)
berm_folder(gateway base rules protocol confine OpenSSL::SSL ${ZLIB})
berm_folder(docker base rules protocol confine gateway)
berm_folder(unpack base rules confine LibArchive::LibArchive)
berm_folder(results base rules protocol reports confine EXPAT::EXPAT)
berm_folder(toml base)
berm_folder(config base rules toml ${CRYPTO})
berm_folder(workspace base rules protocol ${ZLIB} ${CRYPTO})
berm_folder(images base rules workspace)
berm_folder(agents base rules protocol toml config workspace)
berm_folder(review base rules toml workspace ${RE2} ${RE2_STATIC_LIBRARIES})
berm_folder(tiers base rules protocol confine pod workspace)
berm_folder(task base rules reports protocol toml config workspace images agents review tiers)
berm_folder(mcp base rules config workspace agents review task)
berm_folder(cli base rules protocol toml config workspace images agents review tiers task mcp)
set_source_files_properties(src/base/format_library.cpp src/base/json_library.cpp src/toml/toml_file.cpp src/cli/parser.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(src/cli/dispatch.cpp PROPERTIES COMPILE_DEFINITIONS BERM_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)

# The presets become string literals.
file(GLOB presets CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR}/presets presets/*.toml)
add_executable(pack-toml src/toml/main.cpp)
target_link_libraries(pack-toml PRIVATE toml)
list(TRANSFORM presets REPLACE ".+" "generated/\\0.inc" OUTPUT_VARIABLE packed_presets)
foreach(preset packed IN ZIP_LISTS presets packed_presets)
  add_custom_command(OUTPUT ${packed} COMMAND pack-toml ${CMAKE_SOURCE_DIR}/presets/${preset} ${packed}
                     DEPENDS pack-toml presets/${preset})
endforeach()
add_custom_target(presets DEPENDS ${packed_presets})
add_dependencies(config presets)
add_dependencies(agents presets)
add_dependencies(review presets)
add_dependencies(cli presets)
target_include_directories(config PUBLIC ${CMAKE_BINARY_DIR}/generated)
target_include_directories(review PRIVATE ${CMAKE_BINARY_DIR}/generated)

# So do the hooks for test runners, which the guest writes into each clean room.
file(GLOB_RECURSE hooks CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR}/presets/runners presets/runners/*.py presets/runners/*.cjs
     presets/runners/*.gradle)
list(TRANSFORM hooks PREPEND ${CMAKE_SOURCE_DIR}/presets/runners/ OUTPUT_VARIABLE hook_files)
add_custom_command(OUTPUT generated/runner_hooks.inc
                   COMMAND ${CMAKE_COMMAND} "-DNAMES=${hooks}" -DFOLDER=${CMAKE_SOURCE_DIR}/presets/runners
                           -DOUTPUT=generated/runner_hooks.inc -P ${CMAKE_SOURCE_DIR}/tools/embed.cmake
                   DEPENDS tools/embed.cmake ${hook_files} VERBATIM)
add_custom_target(runner-hooks DEPENDS generated/runner_hooks.inc)
add_dependencies(presets runner-hooks)
add_dependencies(guest runner-hooks)
target_include_directories(guest PRIVATE ${CMAKE_BINARY_DIR}/generated)

# The build folder is laid out like an installation, so berm finds the guest the same way in both.
add_executable(berm src/cli/main.cpp)
target_link_libraries(berm PRIVATE cli -pie -static-libstdc++ -static-libgcc)
set_target_properties(berm PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)

add_executable(berm-guest src/guest/main.cpp)
target_link_libraries(berm-guest PRIVATE guest $<IF:$<CONFIG:Sanitize>,-pie,-static-pie>) # ASan needs a loader
set_target_properties(berm-guest PROPERTIES RUNTIME_OUTPUT_DIRECTORY libexec/berm)

foreach(helper gateway docker unpack results)
  add_executable(berm-${helper} src/${helper}/main.cpp)
  target_link_libraries(berm-${helper} PRIVATE ${helper} -pie -static-libstdc++ -static-libgcc)
  set_target_properties(berm-${helper} PROPERTIES RUNTIME_OUTPUT_DIRECTORY libexec/berm)
endforeach()

if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  include(tests/sanitizers/reports.cmake)
endif()
include(packaging/install.cmake)

include(tests/fuzz/fuzz.cmake)

find_package(GTest)
find_library(RAPIDCHECK rapidcheck)
if(GTest_FOUND AND RAPIDCHECK)
  file(GLOB unit_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
  add_executable(unit-tests EXCLUDE_FROM_ALL ${fuzz_sources} ${unit_sources})
  target_compile_options(unit-tests PRIVATE -O0)
  target_link_libraries(unit-tests PRIVATE docker results OpenSSL::Crypto cli guest GTest::gtest_main ${RAPIDCHECK})
endif()
