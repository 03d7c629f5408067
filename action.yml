name: hdr check
description: Judge a change by the hdr policy and the decisions of its base.
branding:
  icon: shield
  color: gray-dark

inputs:
  base:
    description: >-
      The commit or branch whose policy judges the change. By default the base of the pull request or
      merge group, the commit before a push, or else the default branch.
    default: ""
  allow:
    description: >-
      Ids of rules and decisions to let pass, separated by spaces, commas or lines.
      `policy` lets a loosened policy pass.
    default: ""
  sarif-file:
    description: Where to write the result in SARIF as well. By default it is not written.
    default: ""
  working-directory:
    description: The folder that holds the checkout.
    default: .
  python-version:
    description: The Python that runs hdr, 3.11 or later. The job's own Python stays as it is.
    default: "3.12"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    # Values reach the shell as variables only, since a branch's name or a label can hold any text.
    # With -I, Python imports nothing from the checkout that is being judged.
    - name: Install hdr
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/hdr"
        "$RUNNER_TEMP/hdr/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - name: Check the change
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        ALLOW: ${{ inputs.allow }}
        SARIF_FILE: ${{ inputs.sarif-file }}
        BEFORE: ${{ github.event.merge_group.base_sha || (github.event_name == 'push' && !github.event.forced && !github.event.created && github.event.before) || '' }}
        BRANCH: ${{ github.base_ref || github.event.repository.default_branch }}
      run: |
        check=("$RUNNER_TEMP/hdr/bin/hdr" check "--base=${BASE:-${BEFORE:-origin/$BRANCH}}" "--allow=$ALLOW")
        status=0
        "${check[@]}" --format github || status=$?
        if [ -n "$SARIF_FILE" ] && [ "$status" -lt 2 ]; then
          # Written elsewhere first, since a new file in the checkout would be part of the change.
          "${check[@]}" --format sarif > "$RUNNER_TEMP/hdr.sarif" || [ $? -eq 1 ]
          mv -- "$RUNNER_TEMP/hdr.sarif" "$SARIF_FILE"
        fi
        exit "$status"
