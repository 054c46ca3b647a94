/* One program holds every hazard that needs both runtimes, because linking offload code is slow. */
//@ compilers: clang gcc
//@ timeout: 40
//@ flags: -D_GNU_SOURCE
//@ link: -Wl,--export-dynamic-symbol=while_loading
//@ source: hold.c steps.c transcripts.c habits.c
//@ part: ordering.c parking.c records.c invisibility.c captures.c threads.c
//@ part: exits.c forks.c loading.c company.c faults.c room.c random_program.c frees.c
/* LLVM would otherwise set 512 MiB of VRAM aside, which is all that some cases have. */
//@ env: LIBOMPTARGET_HEAP_SIZE=1048576
#include <check.h>
