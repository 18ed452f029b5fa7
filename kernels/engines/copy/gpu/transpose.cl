// A strided copy through shared memory, for sides that run in different orders. A work group takes
// a box that is long in both orders. It reads the box in the source's order and writes it in the
// target's, so both sides get whole vectors and whole cache lines.
//
// The last box along an axis is moved back to end at the edge. It repeats some of its neighbour's
// work, and nothing needs a bounds check.

#include "kernels/backends/gpu/offsets.cl"
#include "kernels/backends/gpu/units.cl"

#define LOADS DIVIDE_UP(BOX_ELEMENTS / SOURCE_WIDTH, GROUP_SIZE)
#define STORES DIVIDE_UP(BOX_ELEMENTS / TARGET_WIDTH, GROUP_SIZE)

// A gap after every 32 words spreads a column over the banks.
FUNCTION int slot_of(int index) { return index + (index >> 5); }

FUNCTION void run(OPERANDS) {
  // These are in the target's order,
  List sizes = SIZES;
  List box = BOX;
  List from = SOURCE_STRIDES;
  List to = TARGET_STRIDES;
  List staged = STAGED_STRIDES;
  // and these in the source's.
  List read_box = READ_BOX;
  List read_from = READ_STRIDES;

  int first_source = 0;
  int first_target = 0;
  int rest = GROUP_INDEX;
#pragma unroll
  for (int i = RANK - 1; i >= 0; --i) {
    int boxes = DIVIDE_UP(sizes.at[i], box.at[i]);
    int start = min(modulo(rest, boxes) * box.at[i], sizes.at[i] - box.at[i]);
    first_source += start * from.at[i];
    first_target += start * to.at[i];
    rest = quotient(rest, boxes);
  }

  int self = modulo(LOCAL_INDEX, GROUP_SIZE);
  uint4 units[LOADS];
#pragma unroll
  for (int turn = 0; turn < LOADS; ++turn) {
    int index = min((self + turn * GROUP_SIZE) * SOURCE_WIDTH, BOX_ELEMENTS - SOURCE_WIDTH);
    units[turn] =
        load_source(quotient(first_source + offset_of(index, read_box, read_from), SOURCE_WIDTH));
  }
#pragma unroll
  for (int turn = 0; turn < LOADS; ++turn) {
    int index = (self + turn * GROUP_SIZE) * SOURCE_WIDTH;
    if (index < BOX_ELEMENTS) {
#pragma unroll
      for (int i = 0; i < SOURCE_WIDTH; ++i) {
        SHARED(slot_of(index) + i) = element_in(units[turn], i).x;
      }
    }
  }
  synchronize();
#pragma unroll
  for (int turn = 0; turn < STORES; ++turn) {
    int index = (self + turn * GROUP_SIZE) * TARGET_WIDTH;
    if (index < BOX_ELEMENTS) {
      uint4 unit = NO_BITS;
#pragma unroll
      for (int i = 0; i < TARGET_WIDTH; ++i) {
        int place = box.at[RANK - 1] % TARGET_WIDTH == 0
                        ? offset_of(index, box, staged) + i * staged.at[RANK - 1]
                        : offset_of(index + i, box, staged);
        unit |= placed(make_uint4(SHARED(slot_of(place)), 0u, 0u, 0u), i);
      }
      store_target(quotient(first_target + offset_of(index, box, to), TARGET_WIDTH), unit);
    }
  }
}
