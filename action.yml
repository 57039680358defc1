name: thesis
description: Break a distributed system under load, and fail the job unless it is proven to keep its promises.

inputs:
  command:
    description: run, search, regress or merge.
    default: run
  directory:
    description: The folder that holds thesis.yaml.
    default: .
  profile:
    description: The profile, for run and search.
    default: ""
  args:
    description: Further arguments, one a line. No shell reads them.
    default: ""
  thesis:
    description: The path of an installed thesis. Without one, the action builds its own version.
    default: ""
  artifact:
    description: The name under which the evidence is uploaded. Each job of a workflow needs its own.
    default: thesis-evidence

outputs:
  verdict:
    description: PASS, FAIL, INCONCLUSIVE, BUDGET_EXHAUSTED, ORACLE_DRIFT or CONFIG_ERROR.
    value: ${{ steps.thesis.outputs.verdict }}
  exit-code:
    description: The exit code of thesis.
    value: ${{ steps.thesis.outputs.exit-code }}
  evidence:
    description: The folder that holds junit.xml, and each run's report and archive.
    value: ${{ steps.thesis.outputs.evidence }}

runs:
  using: composite
  steps:
    - if: inputs.thesis == ''
      uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/.go-version
        cache: false

    - id: thesis
      shell: bash
      run: exec "$GITHUB_ACTION_PATH/scripts/action.sh"
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_THESIS: ${{ inputs.thesis }}

    - if: always() && steps.thesis.outputs.evidence != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.thesis.outputs.evidence }}
