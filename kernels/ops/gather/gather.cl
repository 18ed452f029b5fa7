// An invocation moves one unit of the output, if its entry is among the PART_ENTRIES from
// FIRST_ENTRY on, which are all that this launch can reach.

#include "kernels/backends/gpu/offsets.cl"

FUNCTION void run(OPERANDS) {
  if (GLOBAL_INDEX >= UNITS) return;
  List sizes = SIZES;
  List from = TABLE_STRIDES;
  List by = INDEX_STRIDES;
  List to = TARGET_STRIDES;
  int index = to_int(load_second(offset_of(GLOBAL_INDEX, sizes, by)).x);
  int entry = clamp(index < 0 ? index + ENTRIES : index, 0, ENTRIES - 1) - FIRST_ENTRY;
  if (!is_within(entry, PART_ENTRIES)) return;
  store_target(offset_of(GLOBAL_INDEX, sizes, to),
               load_source(offset_of(GLOBAL_INDEX, sizes, from) + entry * ENTRY_STRIDE));
}
