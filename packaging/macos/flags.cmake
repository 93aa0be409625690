# How the build for macOS differs from Linux's.
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include ${CMAKE_SOURCE_DIR}/src/base/system/darwin_names.hpp>")
# Lets select() watch descriptors of any number.
add_compile_definitions(_DARWIN_C_SOURCE _DARWIN_UNLIMITED_SELECT)
# A mode has 16 bits there. Warnings do not stop the build, since each release of Xcode brings new ones.
add_compile_options(-Wno-conversion -Wno-error)
add_link_options(-Wl,-dead_strip "$<$<CONFIG:Release>:-Wl,-S,-x>")
add_compile_options("$<$<CONFIG:Release>:-g0>" -fno-sanitize=undefined) # Zig adds both unasked
if(NOT CMAKE_CROSSCOMPILING) # Zig sets its own
  add_compile_definitions(_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_FAST)
endif()
