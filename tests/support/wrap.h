/* SPDX-License-Identifier: MIT */
#pragma once

/* These declare real_NAME() and wrap_NAME(), for a function that the linker is given with --wrap. */
#define REAL(name) __typeof__(name) real_##name __asm__("__real_" #name)
#define WRAPPER(name) __typeof__(name) wrap_##name __asm__("__wrap_" #name)
