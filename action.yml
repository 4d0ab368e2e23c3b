name: agentdbg check
description: Holds an agent's run to rules, and puts the verdicts and the run's summary on the job's page
inputs:
  trace:
    description: The file that the agent wrote
    required: true
  flags:
    description: Flags for `agentdbg check`, quoted as in a shell. Nothing in them is expanded.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/integrations/github/check.sh"
      env:
        TRACE: ${{ inputs.trace }}
        FLAGS: ${{ inputs.flags }}
