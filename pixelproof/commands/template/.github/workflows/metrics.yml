name: Metrics
on: pull_request
permissions:
  contents: read
jobs:
  metrics:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Report how the committed metrics changed
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          pip install dvc
          { echo "## Metrics"; dvc metrics diff "$BASE" --md; echo "## Params"; dvc params diff "$BASE" --md; } >> "$GITHUB_STEP_SUMMARY"
      - name: Run the pipeline on tiny data
        run: |
          pip install -r requirements.txt
          pytest
