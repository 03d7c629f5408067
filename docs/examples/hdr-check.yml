name: hdr

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false

      # Name the repository that you install hdr from, at a tag or a commit.
      - uses: OWNER/hdr@main
        with:
          allow: ${{ contains(github.event.pull_request.labels.*.name, 'loosens-policy') && 'policy' || '' }}
          sarif-file: hdr.sarif

      - if: ${{ !cancelled() && hashFiles('hdr.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: hdr.sarif
