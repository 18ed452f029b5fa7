void mean(const float* x, float* y) {
  for (int j = 0; j < COLUMNS; ++j) y[j] = 0;
  for (int i = 0; i < ROWS * COLUMNS; ++i) y[i % COLUMNS] += x[i] / ROWS;
}
