// wrap.h: for functions that the linker's --wrap sends here. tests/sweep/CMakeLists.txt lists them.
#pragma once

// Declares wrapped_NAME, which callers of NAME now reach, and real_NAME.
#define WRAP(name)                                                                                           \
    __typeof__(name) real_##name __asm__("__real_" #name);                                                   \
    __typeof__(name) wrapped_##name __asm__("__wrap_" #name)
