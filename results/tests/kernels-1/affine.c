enum { UP, DOWN };

void affine(float by, int columns, const int* x, float* y, int row) {
  for (int i = 0; i < columns; ++i) {
    const int at = row * columns + (ORDER == UP ? i : columns - 1 - i);
    y[at] = by * x[at] + ONE;
  }
}
