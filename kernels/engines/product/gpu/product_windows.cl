// The input under each row of a matrix product. It needs product_output.cl.

// The taps that a layer uses along one axis. Tap j has the weight `first + j * TAP_STEP`, and grid
// point p reads the input at `p * STRIDE + origin + j * DILATION`.
STRUCT(Taps, int first; int count; int origin;);

// Where a row's window starts: in the source, and in its image.
STRUCT(Window, int index; int y; int x;);

FUNCTION Taps taps_of(int phase, int size, int origin, int spread, int tap_step, int dilation) {
  Taps taps;
  taps.first = 0;
  taps.count = size;
  taps.origin = origin;
#if BY_PHASE
  // A phase has the taps that land on it. They recur, so one of the first few starts them.
  taps.count = 0;
#pragma unroll
  for (int tap = 0; tap < min(size, tap_step); ++tap) {
    int reach = phase + origin + tap * dilation * (spread / tap_step);
    if (modulo(max(reach, -reach), spread) == 0) {
      taps.first = tap;
      taps.count = DIVIDE_UP(size - tap, tap_step);
      taps.origin = reach / spread;
    }
  }
#endif
  return taps;
}

FUNCTION Window window_of(int layer, int unclamped_row, Taps down, Taps across) {
  int row = min(unclamped_row, ROWS - 1);
  int pixel = modulo(row, GRID_PIXELS);
  Window window;
  window.y = quotient(pixel, GRID_WIDTH) * STRIDE_Y + down.origin;
  window.x = modulo(pixel, GRID_WIDTH) * STRIDE_X + across.origin;
  window.index = quotient(row, GRID_PIXELS) * (SOURCE_IMAGE / SOURCE_WIDTH) +
                 quotient(layer, PHASES) * (SOURCE_GROUP / SOURCE_WIDTH) +
                 (window.y * IN_WIDTH + window.x) * (SOURCE_PIXEL / SOURCE_WIDTH);
  return window;
}

FUNCTION Taps taps_down(int layer) {
  return taps_of(quotient(modulo(layer, PHASES), SPREAD_X), KERNEL_HEIGHT, ORIGIN_Y, SPREAD_Y,
                 TAP_STEP_Y, DILATION_Y);
}

FUNCTION Taps taps_across(int layer) {
  return taps_of(modulo(modulo(layer, PHASES), SPREAD_X), KERNEL_WIDTH, ORIGIN_X, SPREAD_X,
                 TAP_STEP_X, DILATION_X);
}
