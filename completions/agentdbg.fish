complete --keep-order --exclusive --command agentdbg --arguments "(AGENTDBG_COMPLETE=fish agentdbg -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"
