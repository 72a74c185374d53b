/* The simulator's own files, as every process in the namespace sees them. */
#pragma once

#define MOUNTED_DIR "/dev/.pmusim"
/* The flat FUSE directory. Each of its files is also bound where the kernel would have it. */
#define MOUNTED_FILES MOUNTED_DIR "/files"
#define MOUNTED_STATE MOUNTED_DIR "/state"
#define MOUNTED_PRELOAD MOUNTED_DIR "/libpmusim-mounted.so"
