# scripts/rack as a GitHub Actions matrix, for self-hosted runners that reach the devices and have
# hone built. The history passes from night to night in the cache.
name: nightly
on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
concurrency: nightly
env:
  LABEL: night-${{ github.run_number }}

jobs:
  measure:
    runs-on: [self-hosted, rack]
    timeout-minutes: 120
    strategy:
      fail-fast: false # A dead device blocks nobody.
      matrix:
        target: ["ssh://bench@board-1", "ssh://bench@board-2", "adb://R58M12ABCDE"]
    steps:
      - run: rm -f hone.db*
      - uses: actions/cache/restore@v4
        with: { path: hone.db, key: hone-latest, restore-keys: hone- }
      - run: hone nightly resnet50 --db hone.db --target "$TARGET" --label "$LABEL" --retune 20m
        env:
          TARGET: ${{ matrix.target }}
      - if: always() # A dead or interrupted run is a result too, and merging folds its log in.
        run: rm -f part.db && hone db merge part.db hone.db
      - if: always()
        uses: actions/upload-artifact@v4
        with: { name: "part-${{ strategy.job-index }}", path: part.db, overwrite: true }

  report:
    needs: measure
    if: always()
    runs-on: [self-hosted, rack]
    steps:
      - run: rm -rf hone.db* parts
      - uses: actions/download-artifact@v4
        with: { pattern: part-*, path: parts }
      - run: hone db merge hone.db parts/*/part.db && hone report --db hone.db --out report
      - uses: actions/cache/save@v4
        with: { path: hone.db, key: "hone-${{ github.run_id }}-${{ github.run_attempt }}" }
      - uses: actions/upload-artifact@v4
        with: { name: report, path: report, overwrite: true }
      - run: hone compare --db hone.db --format markdown >>"$GITHUB_STEP_SUMMARY"
