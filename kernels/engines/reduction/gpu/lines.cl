// SLICES invocations share one part of a line: CHUNK of its LENGTH units, of which each takes every
// SLICES-th. They fold those, or the states that an earlier launch left, and merge their states
// through shared memory. Then they leave a state, write the line's result, or map their units.
//
// A unit is WIDTH elements. If they are of different lines, LANES is WIDTH too.

#include "kernels/backends/gpu/offsets.cl"
#include "kernels/backends/gpu/numbers.cl"
#include "kernels/engines/reduction/gpu/states.cl"

// Neighbouring invocations read neighbouring units.
#define TEAMS (GROUP_SIZE / SLICES)
#if ALONG_ROWS
#define SLICE modulo(LOCAL_INDEX, SLICES)
#define TEAM quotient(LOCAL_INDEX, SLICES)
#define NEXT_SLICE 1
#else
#define SLICE quotient(LOCAL_INDEX, TEAMS)
#define TEAM modulo(LOCAL_INDEX, TEAMS)
#define NEXT_SLICE TEAMS
#endif

#define EACH_LANE for (int lane = 0; lane < LANES; ++lane)

FUNCTION uint word_of(uint4 words, int i) {
  return i == 0 ? words.x : i == 1 ? words.y : i == 2 ? words.z : words.w;
}

#ifdef SOURCE_UNIT
FUNCTION uint4 values_at(OPERANDS, int i) {
#if WIDTH == 4
  return as_uint4(read_source4(i));
#elif IS_FLOAT
  return pair(as_uint(read_source(i)), 0u);
#else
  uint bits = load_source(i).x;
  return pair(IS_I8 == 1 ? (bits ^ 128u) - 128u : bits, 0u);
#endif
}
#endif

#if !LEAVES_STATES
FUNCTION void write_values(OPERANDS, int i, uint4 values) {
#if TARGET_ELEMENT != 2
  store_target(i, IS_BOOLEAN == 1 ? pair(values.x != 0u ? 1u : 0u, 0u) : values);
#elif TARGET_WIDTH == 4
  write_target4(i, as_float4(values));
#else
  write_target(i, as_float(values.x));
#endif
}
#endif

#if SLICES > 1
#define SHARED_WORD(word, lane, local_index) SHARED(((word) * LANES + (lane)) * GROUP_SIZE + (local_index))

FUNCTION void share(OPERANDS, int lane, uint4 state) {
  for (int word = 0; word < WORDS; ++word) SHARED_WORD(word, lane, LOCAL_INDEX) = word_of(state, word);
}

// That of the slice that is `ahead` of this one.
FUNCTION uint4 shared_state(OPERANDS, int lane, int ahead) {
  int at = LOCAL_INDEX + ahead * NEXT_SLICE;
  uint4 state = pair(SHARED_WORD(0, lane, at), SHARED_WORD(1, lane, at));
#if WORDS == 4
  state.z = SHARED_WORD(2, lane, at);
  state.w = SHARED_WORD(3, lane, at);
#endif
  return state;
}
#endif

FUNCTION void run(OPERANDS) {
  List kept_sizes = KEPT_SIZES;
  List kept_strides = KEPT_STRIDES;
  List sizes = REDUCED_SIZES;
  List strides = REDUCED_STRIDES;
  int task = GROUP_INDEX * TEAMS + TEAM;
  int line = modulo(task, LINES);
  int part = quotient(task, LINES);
  int start = offset_of(line, kept_sizes, kept_strides);

  // A team past the last has no units, but must reach the barriers.
  int first = part * CHUNK;
  int end = min(first + CHUNK, LENGTH);

  uint4 states[LANES];
  EACH_LANE states[lane] = NO_STATE;
#ifdef SECOND_UNIT
#if !MAPS
  for (int i = first + SLICE; i < end; i += SLICES) {
#elif defined(KIND_CUMSUM)
  for (int i = SLICE; i < (first < end ? FIRST_PART + part : 0); i += SLICES) {
#else
  for (int i = SLICE; i < STATES; i += SLICES) {
#endif
    EACH_LANE states[lane] = merged(states[lane], load_second((i * LINES + line) * LANES + lane));
  }
#elif !MAPS || !defined(KIND_CUMSUM)
  for (int i = first + SLICE; i < end; i += SLICES) {
    uint4 values = values_at(operands, start + offset_of(i, sizes, strides));
#if WIDTH == LANES
    EACH_LANE states[lane] = merged(states[lane], state_of(word_of(values, lane), FIRST_PLACE + i));
#else
    int place = (FIRST_PLACE + i) * 4;
    uint4 low = merged(state_of(values.x, place), state_of(values.y, place + 1));
    uint4 high = merged(state_of(values.z, place + 2), state_of(values.w, place + 3));
    states[0] = merged(states[0], merged(low, high));
#endif
  }
#endif

#if SLICES > 1 && (defined(SECOND_UNIT) || !MAPS || !defined(KIND_CUMSUM))
  // In two rounds: FAN slices gather the others' states, and then each that needs to gathers theirs.
  EACH_LANE share(operands, lane, states[lane]);
  synchronize();
#if SLICES > FAN
  if (SLICE < FAN) {
    for (int i = FAN; i < SLICES; i += FAN) {
      EACH_LANE states[lane] = merged(states[lane], shared_state(operands, lane, i));
    }
    EACH_LANE share(operands, lane, states[lane]);
  }
  synchronize();
#endif
  if (MAPS == 1 || SLICE == 0) {
    EACH_LANE states[lane] = shared_state(operands, lane, -SLICE);
    for (int i = 1; i < FAN; ++i) {
      EACH_LANE states[lane] = merged(states[lane], shared_state(operands, lane, i - SLICE));
    }
  }
#endif

  uint results[4];
  for (int i = 0; i < 4; ++i) results[i] = 0u;
#define RESULTS make_uint4(results[0], results[1], results[2], results[3])

#if LEAVES_STATES
  if (SLICE == 0 && first < end) EACH_LANE store_target(task * LANES + lane, states[lane]);
#elif !MAPS
  EACH_LANE results[lane] = result_of(states[lane]);
  if (SLICE == 0 && first < end) write_values(operands, line, RESULTS);
#elif defined(KIND_CUMSUM)
  // Here a slice takes neighbouring units, and starts from the sums of the slices before it. Its own
  // sum is kept apart from those, which would round each small term away.
  first += SLICE * DIVIDE_UP(CHUNK, SLICES);
  end = min(end, first + DIVIDE_UP(CHUNK, SLICES));
  uint4 own[LANES];
#if SLICES > 1
  EACH_LANE own[lane] = NO_STATE;
  for (int i = first; i < end; ++i) {
    uint4 values = values_at(operands, start + offset_of(i, sizes, strides));
    for (int k = 0; k < WIDTH; ++k) {
      own[k % LANES] = merged(own[k % LANES], state_of(word_of(values, k), 0));
    }
  }
  synchronize();
  EACH_LANE share(operands, lane, own[lane]);
  synchronize();
  EACH_LANE own[lane] = NO_STATE;
  for (int i = -SLICE; i < 0; ++i) {
    EACH_LANE own[lane] = merged(own[lane], shared_state(operands, lane, i));
  }
  EACH_LANE states[lane] = merged(states[lane], own[lane]);
#endif
  EACH_LANE own[lane] = NO_STATE;
  for (int i = first; i < end; ++i) {
    int at = start + offset_of(i, sizes, strides);
    uint4 values = values_at(operands, at);
    for (int k = 0; k < WIDTH; ++k) {
      own[k % LANES] = merged(own[k % LANES], state_of(word_of(values, k), 0));
      results[k] = merged(states[k % LANES], own[k % LANES]).x;
    }
    write_values(operands, at, RESULTS);
  }
#else
  float4 terms[LANES];
  EACH_LANE terms[lane] = terms_of(states[lane]);
  for (int i = first + SLICE; i < end; i += SLICES) {
    int at = start + offset_of(i, sizes, strides);
    uint4 values = values_at(operands, at);
#pragma unroll
    for (int k = 0; k < WIDTH; ++k) {
      float value = mapped(as_float(word_of(values, k)), terms[k % LANES]);
#ifdef CONSTANTS_UNIT
#if CHANNELS > 0
      int weight = modulo(quotient((FIRST_UNIT + at) * WIDTH + k, CHANNEL_STRIDE), CHANNELS);
#else
      int weight = WIDTH == LANES ? i : i * WIDTH + k;
#endif
      uint4 factors = load_constants(weight);
      value = activate(value * as_float(factors.x) + as_float(factors.y));
#endif
      results[k] = as_uint(value);
    }
    write_values(operands, at, RESULTS);
  }
#endif
}
