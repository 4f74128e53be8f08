/* The word store: the host's shared memory, addressed from the start of the mailbox.
 * `keep` has a bit for each byte, and the harness has checked the bounds of those that it sets. */
#include <stdint.h>
#include <string.h>

static uintptr_t accel_mailbox;

static __attribute__((noinline)) void
accel_copy_kept(void *to, const void *from, const void *keep, int bytes) {
    for (int i = 0; i < bytes; i++)
        if (((const uint8_t *)keep)[i / 8] >> i % 8 & 1) ((char *)to)[i] = ((const char *)from)[i];
}

static inline void
accel_load(void *word, uint64_t address, const void *keep, int whole, int bytes) {
    const void *memory = (const void *)(accel_mailbox + address);
    if (whole) memcpy(word, memory, bytes);
    else accel_copy_kept(memset(word, ACCEL_POISON, bytes), memory, keep, bytes);
}

static inline void
accel_store(const void *word, uint64_t address, const void *keep, int whole, int bytes) {
    void *memory = (void *)(accel_mailbox + address);
    if (whole) memcpy(memory, word, bytes);
    else accel_copy_kept(memory, word, keep, bytes);
}
