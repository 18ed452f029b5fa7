// A plugin for qemu 7 that counts a program's instructions. At each getppid() it prints those since
// the last, so a program brackets its work with two. Debian ships no header for plugins.
#include <inttypes.h>
#include <stdio.h>

enum { kGetParent = 173, kAdd = 0 };

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*translated)(uint64_t, void*));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void (*called)(uint64_t, unsigned, int64_t));
void qemu_plugin_register_vcpu_tb_exec_inline(void* block, int operation, void* to, uint64_t value);
size_t qemu_plugin_tb_n_insns(const void* block);

const int qemu_plugin_version = 1;
static uint64_t instructions;

static void translated(uint64_t id, void* block) {
  qemu_plugin_register_vcpu_tb_exec_inline(block, kAdd, &instructions,
                                           qemu_plugin_tb_n_insns(block));
}

static void called(uint64_t id, unsigned cpu, int64_t number) {
  if (number != kGetParent) return;
  printf("%" PRIu64 "\n", instructions);
  fflush(stdout);
  instructions = 0;
}

int qemu_plugin_install(uint64_t id, const void* info, int count, char** words) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
  qemu_plugin_register_vcpu_syscall_cb(id, called);
  return 0;
}
