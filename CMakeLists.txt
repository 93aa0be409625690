cmake_minimum_required(VERSION 3.22)
project(berm VERSION 0.1.0 LANGUAGES CXX)

option(BERM_LAPTOP "Build only the laptop's programs, which have no sandbox and drive another machine" ${APPLE})
if(APPLE AND NOT BERM_LAPTOP)
  message(FATAL_ERROR "A sandbox needs Linux. On macOS, use: cmake --preset laptop")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS ON) # TRY is a statement expression
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers -Werror
                    -ffunction-sections -fdata-sections)
# GCC's optimizer guesses at these, and each release guesses wrong in new places within the C++ library. That must not stop an install.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  foreach(guess free-nonheap-object maybe-uninitialized array-bounds stringop-overflow stringop-overread restrict)
    add_compile_options(-Wno-error=${guess})
  endforeach()
endif()

# Hardening. Some compilers set a level of fortification themselves.
add_compile_options(-fstack-protector-strong -Wformat=2 -Wno-format-nonliteral
                    "$<$<CONFIG:Release>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=2>")
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-fcf-protection)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # A signed char, as on x86-64, so that the parsers take each byte the same way on both.
  add_compile_options(-mbranch-protection=standard -fsigned-char)
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS BERM_VERSION="${PROJECT_VERSION}")

if(APPLE)
  include(packaging/macos/flags.cmake)
  include(packaging/macos/libraries.cmake)
else()
  add_compile_options(-fstack-clash-protection)
  add_link_options(-Wl,--gc-sections,--as-needed -Wl,-z,relro,-z,now,-z,noexecstack)
  # A library that reads hostile bytes is shared, so that it gets the system's security updates, and only its helper loads it.
  find_package(Boost 1.81 REQUIRED CONFIG)
  find_package(tl-expected REQUIRED)
  find_package(ZLIB REQUIRED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(YAML REQUIRED yaml-0.1)
  pkg_check_modules(CMARK REQUIRED libcmark)
  include(tools/guest_libraries.cmake)
endif()
if(NOT BERM_LAPTOP)
  find_package(OpenSSL 3 REQUIRED)
  find_package(LibArchive REQUIRED)
  find_package(EXPAT REQUIRED)
  pkg_check_modules(RE2 REQUIRED re2)
  pkg_check_modules(SSH REQUIRED libssh)
endif()

# These folders must build for macOS, but for the parts that confine a process on Linux.
set(laptop_folders base protocol boundary toml transfer command_rules settings git review planner agents mcp commands remote laptop
                   helpers/dockerfile helpers/inspect helpers/quarantine)
set(linux_only "/src/(base/system/linux|boundary/(kernel/|sandbox/|helper/confinement))")

# One target a folder. tools/check_layers.py reads these lines and holds the #includes to them.
function(berm_folder folder)
  if(BERM_LAPTOP AND NOT folder IN_LIST laptop_folders)
    return()
  endif()
  cmake_path(GET folder FILENAME name)
  if(folder MATCHES "^helpers/")
    set(name ${name}-helper)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|system/posix)\\.cpp$")
  if(APPLE)
    list(FILTER sources EXCLUDE REGEX ${linux_only})
  endif()
  list(TRANSFORM ARGN REPLACE "^helpers/(.*)" "\\1-helper")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC src ${CMAKE_BINARY_DIR}/generated)
  target_link_libraries(${name} PUBLIC ${ARGN})
  if(NOT name STREQUAL "base" AND NOT APPLE)
    target_precompile_headers(${name} REUSE_FROM base)
  endif()
  if(NOT name MATCHES "^(base|protocol|boundary|toml)$")
    add_dependencies(${name} presets)
  endif()
endfunction()

berm_folder(base tl::expected Boost::headers ${NETTLE})
target_precompile_headers(base PRIVATE <algorithm> <chrono> <functional> <list> <map> <memory> <optional> <set> <string> <variant>
                          <vector> <fmt/format.h> <tl/expected.hpp>)
berm_folder(protocol base)
berm_folder(boundary base protocol ${SECCOMP})
berm_folder(toml base protocol)
berm_folder(transfer base protocol)
berm_folder(command_rules base protocol boundary toml)
berm_folder(settings base protocol boundary toml command_rules)
berm_folder(helpers/guest base protocol boundary transfer command_rules)
berm_folder(helpers/dialler base protocol boundary)
berm_folder(helpers/gateway base protocol boundary OpenSSL::SSL ZLIB::ZLIB)
berm_folder(helpers/dockerfile base)
berm_folder(helpers/docker base protocol boundary helpers/gateway helpers/dockerfile)
berm_folder(helpers/unpack base boundary LibArchive::LibArchive)
berm_folder(helpers/build base protocol boundary)
berm_folder(helpers/quarantine base protocol boundary ZLIB::ZLIB)
berm_folder(helpers/results base protocol boundary EXPAT::EXPAT)
berm_folder(helpers/ssh base protocol boundary ${SSH_LINK_LIBRARIES})
berm_folder(helpers/inspect base protocol boundary toml settings helpers/dockerfile ${YAML_LINK_LIBRARIES} ${CMARK_LINK_LIBRARIES})
berm_folder(git base boundary)
berm_folder(remote base protocol boundary git)
berm_folder(review base protocol boundary git)
berm_folder(helpers/review base protocol boundary toml review ${RE2_LINK_LIBRARIES})
berm_folder(layers base protocol boundary git)
berm_folder(planner base protocol boundary toml command_rules settings)
berm_folder(engine base)
berm_folder(images base protocol boundary layers)
berm_folder(agents base protocol boundary toml settings git planner)
berm_folder(commands base protocol boundary toml transfer settings git agents remote)
berm_folder(tiers base protocol boundary transfer settings layers planner engine images)
berm_folder(task base protocol boundary toml command_rules settings git review layers planner engine images agents tiers remote ${HOGWEED})
berm_folder(mcp base settings agents)
berm_folder(laptop base protocol boundary toml transfer settings git review planner agents mcp remote commands)
berm_folder(rig base protocol boundary settings git remote commands task)
berm_folder(verdict base protocol boundary toml settings git review layers planner task)
berm_folder(cli base protocol boundary toml transfer command_rules settings git review layers planner engine images agents tiers remote commands laptop rig task verdict mcp)
set_source_files_properties(src/base/format_library.cpp src/base/json_library.cpp src/toml/toml_file.cpp src/commands/parser.cpp
                            src/protocol/frames.cpp src/protocol/rig_frames.cpp src/base/system/linux.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The presets become string literals.
file(GLOB presets CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR}/presets presets/*.toml)
if(BERM_PACK_TOML) # the builder's own, where it cannot run what it compiles
  add_executable(pack-toml IMPORTED)
  set_target_properties(pack-toml PROPERTIES IMPORTED_LOCATION ${BERM_PACK_TOML})
else()
  add_executable(pack-toml src/toml/main.cpp)
  target_link_libraries(pack-toml PRIVATE toml $<$<BOOL:${APPLE}>:posix>)
endif()
list(TRANSFORM presets REPLACE ".+" "generated/\\0.inc" OUTPUT_VARIABLE packed_presets)
foreach(preset packed IN ZIP_LISTS presets packed_presets)
  add_custom_command(OUTPUT ${packed} COMMAND pack-toml ${CMAKE_SOURCE_DIR}/presets/${preset} ${packed}
                     DEPENDS pack-toml presets/${preset})
endforeach()
add_custom_target(presets DEPENDS ${packed_presets})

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

include(tools/laptop.cmake)
if(BERM_LAPTOP)
  return()
endif()

# The build folder is laid out like an installation, so berm finds the guest the same way in both.
configure_file(packaging/berm.apparmor share/berm/berm.apparmor COPYONLY)
add_executable(berm src/cli/main.cpp)
target_link_libraries(berm PRIVATE cli -pie -static-libstdc++ -static-libgcc)
set_target_properties(berm PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)

add_executable(berm-guest src/helpers/guest/main.cpp)
target_link_libraries(berm-guest PRIVATE guest-helper $<IF:$<CONFIG:Sanitize>,-pie,-static-pie>) # ASan needs a loader
set_target_properties(berm-guest PROPERTIES RUNTIME_OUTPUT_DIRECTORY libexec/berm)
add_custom_command(TARGET berm-guest POST_BUILD VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:berm-guest> -P ${CMAKE_SOURCE_DIR}/tools/remove_rpath.cmake)

set(helpers gateway dialler docker unpack build quarantine results inspect review ssh)
foreach(helper ${helpers})
  add_executable(berm-${helper} src/helpers/${helper}/main.cpp)
  target_link_libraries(berm-${helper} PRIVATE ${helper}-helper -pie)
  if(NOT helper STREQUAL "review") # RE2 loads the shared C++ library anyway
    target_link_libraries(berm-${helper} PRIVATE -static-libstdc++ -static-libgcc)
  endif()
  set_target_properties(berm-${helper} PROPERTIES RUNTIME_OUTPUT_DIRECTORY libexec/berm)
endforeach()

list(TRANSFORM helpers PREPEND berm- OUTPUT_VARIABLE helper_programs)
list(APPEND helper_programs berm-guest)
list(TRANSFORM helpers APPEND -helper OUTPUT_VARIABLE helper_libraries)

add_executable(settings-reference EXCLUDE_FROM_ALL tools/settings_reference.cpp)
target_link_libraries(settings-reference PRIVATE settings)

include(packaging/install.cmake)

include(tests/fuzz/fuzz.cmake)

find_package(GTest)
find_library(RAPIDCHECK rapidcheck)
if(GTest_FOUND AND RAPIDCHECK)
  file(GLOB unit_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
  add_executable(unit-tests EXCLUDE_FROM_ALL ${fuzz_sources} ${unit_sources})
  target_compile_options(unit-tests PRIVATE -O0)
  target_link_libraries(unit-tests PRIVATE ${helper_libraries} cli guest-helper GTest::gtest_main ${RAPIDCHECK})
  add_executable(posix-tests EXCLUDE_FROM_ALL tests/unit/posix/system_test.cpp)
  target_compile_options(posix-tests PRIVATE -O0)
  target_link_libraries(posix-tests PRIVATE posix base GTest::gtest_main)
  add_dependencies(unit-tests posix-tests)
  # Beside berm, so that they find the helpers.
  set_target_properties(unit-tests posix-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
endif()

if(CMAKE_BUILD_TYPE STREQUAL "Sanitize")
  include(tests/sanitizers/reports.cmake)
endif()

if(BERM_LINT)
  include(tools/lint.cmake)
endif()
