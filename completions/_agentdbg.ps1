
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'agentdbg' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'agentdbg'
        for ($i = 1; $i -lt $commandElements.Count; $i++) {
            $element = $commandElements[$i]
            if ($element -isnot [StringConstantExpressionAst] -or
                $element.StringConstantType -ne [StringConstantType]::BareWord -or
                $element.Value.StartsWith('-') -or
                $element.Value -eq $wordToComplete) {
                break
        }
        $element.Value
    }) -join ';'

    $completions = @(switch ($command) {
        'agentdbg' {
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('load', 'load', [CompletionResultType]::ParameterValue, 'Keep traces in the store, or a JSON document in a journal')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'List the runs, or what one space holds')
            [CompletionResult]::new('search', 'search', [CompletionResultType]::ParameterValue, 'Find text in prompts, replies, reasoning and tool calls')
            [CompletionResult]::new('history', 'history', [CompletionResultType]::ParameterValue, 'List the revisions of an entity, oldest first')
            [CompletionResult]::new('value-at', 'value-at', [CompletionResultType]::ParameterValue, 'Print an entity''s value as of a seq')
            [CompletionResult]::new('overlay', 'overlay', [CompletionResultType]::ParameterValue, 'Show an entity''s latest value in every scope that holds it')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Show what changed between two seqs, in one entity or in all')
            [CompletionResult]::new('provenance', 'provenance', [CompletionResultType]::ParameterValue, 'Say where a value came from, and how to get it again')
            [CompletionResult]::new('summary', 'summary', [CompletionResultType]::ParameterValue, 'See a run on one screen')
            [CompletionResult]::new('show', 'show', [CompletionResultType]::ParameterValue, 'Read a run as a notebook: its findings, then its stages')
            [CompletionResult]::new('debug', 'debug', [CompletionResultType]::ParameterValue, 'Step through a run in a full-screen debugger')
            [CompletionResult]::new('timeline', 'timeline', [CompletionResultType]::ParameterValue, 'List a run''s events, one a row')
            [CompletionResult]::new('calls', 'calls', [CompletionResultType]::ParameterValue, 'List the model calls, or show what one was sent')
            [CompletionResult]::new('cat', 'cat', [CompletionResultType]::ParameterValue, 'Recover a file''s exact bytes as of any step')
            [CompletionResult]::new('blame', 'blame', [CompletionResultType]::ParameterValue, 'Show each line of a file with the step that wrote it')
            [CompletionResult]::new('why', 'why', [CompletionResultType]::ParameterValue, 'Name the run, step and prompt behind a line, file or commit')
            [CompletionResult]::new('checkout', 'checkout', [CompletionResultType]::ParameterValue, 'Write a copy of the workspace as of any step into a new folder')
            [CompletionResult]::new('bisect', 'bisect', [CompletionResultType]::ParameterValue, 'Find the step that broke something, by running your command')
            [CompletionResult]::new('compare', 'compare', [CompletionResultType]::ParameterValue, 'Find where two runs part, and what differs after that')
            [CompletionResult]::new('check', 'check', [CompletionResultType]::ParameterValue, 'Hold runs to rules, and exit with 1 if one is broken')
            [CompletionResult]::new('stats', 'stats', [CompletionResultType]::ParameterValue, 'Total up tokens, cost, calls, failures and time')
            [CompletionResult]::new('patterns', 'patterns', [CompletionResultType]::ParameterValue, 'Find the errors, denials and failing tests that keep coming back')
            [CompletionResult]::new('export', 'export', [CompletionResultType]::ParameterValue, 'Write runs in another format, with secrets redacted')
            [CompletionResult]::new('record', 'record', [CompletionResultType]::ParameterValue, 'Run an agent and store what passes through it')
            [CompletionResult]::new('serve', 'serve', [CompletionResultType]::ParameterValue, 'Debug runs in the browser, as they happen')
            [CompletionResult]::new('ask', 'ask', [CompletionResultType]::ParameterValue, 'Ask a model about a run, without touching it or its agent')
            [CompletionResult]::new('mcp', 'mcp', [CompletionResultType]::ParameterValue, 'Give your own agent read-only MCP tools to investigate runs')
            [CompletionResult]::new('send', 'send', [CompletionResultType]::ParameterValue, 'Command the real agent behind a run, which may change files')
            [CompletionResult]::new('status', 'status', [CompletionResultType]::ParameterValue, 'Show how the store is doing, or a Fabric space''s connector')
            [CompletionResult]::new('verify', 'verify', [CompletionResultType]::ParameterValue, 'Re-hash every stored chunk and check the indexes')
            [CompletionResult]::new('backup', 'backup', [CompletionResultType]::ParameterValue, 'Copy the store to a file, safely even during a load')
            [CompletionResult]::new('forget', 'forget', [CompletionResultType]::ParameterValue, 'Erase runs from the store for good')
            [CompletionResult]::new('pull', 'pull', [CompletionResultType]::ParameterValue, 'Download Fabric spaces from a server into the cache')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print the script that completes commands, runs and entities')
            [CompletionResult]::new('man', 'man', [CompletionResultType]::ParameterValue, 'Print a manual page, or write them all')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'agentdbg;load' {
            [CompletionResult]::new('--source', '--source', [CompletionResultType]::ParameterName, 'Collect the runs that the agent of this configured source lists')
            [CompletionResult]::new('--outcomes', '--outcomes', [CompletionResultType]::ParameterName, 'Judge the runs in PATH, or with no PATH all runs, by SWE-bench''s reports or a CSV file of tasks and outcomes')
            [CompletionResult]::new('--space', '--space', [CompletionResultType]::ParameterName, 'Commit PATH, any JSON document, to the journal of this name')
            [CompletionResult]::new('--entity', '--entity', [CompletionResultType]::ParameterName, 'The document''s id in the journal')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The scope to keep it in [default: space]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--full', '--full', [CompletionResultType]::ParameterName, 'Compare every byte with what is stored, even of files that look unchanged')
            [CompletionResult]::new('--strict', '--strict', [CompletionResultType]::ParameterName, 'Exit with 1 if any record is damaged')
            [CompletionResult]::new('--watch', '--watch', [CompletionResultType]::ParameterName, 'Go on loading what changes, until interrupted')
            [CompletionResult]::new('--delete', '--delete', [CompletionResultType]::ParameterName, 'Write a tombstone; earlier revisions stay')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;list' {
            [CompletionResult]::new('--sort', '--sort', [CompletionResultType]::ParameterName, 'The order of the runs')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'At most this many rows; -1 for all [default: 20 runs on a terminal, else all]')
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'At most this many rows; -1 for all [default: 20 runs on a terminal, else all]')
            [CompletionResult]::new('--offset', '--offset', [CompletionResultType]::ParameterName, 'Leave out this many rows first')
            [CompletionResult]::new('--cwd', '--cwd', [CompletionResultType]::ParameterName, 'Only runs that worked in this folder or below it')
            [CompletionResult]::new('--agent', '--agent', [CompletionResultType]::ParameterName, 'Only runs of this agent or format, or whose name starts so')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only runs active at or after this local time: today, yesterday, 2h, 3d, 2026-03-01, 2026-03-01T14:00')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only runs active at or before this local time; a day counts to its end')
            [CompletionResult]::new('--finding', '--finding', [CompletionResultType]::ParameterName, 'Only runs with a finding, or with this one')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'Only runs that read or changed this file; a bare name fits in any folder')
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'Only runs with this text in their title')
            [CompletionResult]::new('--task', '--task', [CompletionResultType]::ParameterName, 'Only runs of this task of an evaluation')
            [CompletionResult]::new('--outcome', '--outcome', [CompletionResultType]::ParameterName, 'Only runs that an evaluation judged so: passed, failed or a score')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The scope''s key; in a run, its start will do [default: space]')
            [CompletionResult]::new('--branch', '--branch', [CompletionResultType]::ParameterName, 'The branch to read')
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'Read a dump from this Fabric server, downloading it once [default URL: $CF_API_URL]')
            [CompletionResult]::new('--identity', '--identity', [CompletionResultType]::ParameterName, 'The key file that signs requests to the server')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--spaces', '--spaces', [CompletionResultType]::ParameterName, 'List the journals')
            [CompletionResult]::new('--reverse', '--reverse', [CompletionResultType]::ParameterName, 'Turn the order round')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'Also runs that their provider has deleted')
            [CompletionResult]::new('--scopes', '--scopes', [CompletionResultType]::ParameterName, 'List the space''s scopes: in a run, the main agent and its subagents')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;search' {
            [CompletionResult]::new('--in', '--in', [CompletionResultType]::ParameterName, 'Look only in these kinds of text')
            [CompletionResult]::new('-C', '-C ', [CompletionResultType]::ParameterName, 'Show this many lines on each side of a match')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'Show this many lines on each side of a match')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'At most this many rows; -1 for all [default: 200 hits on a terminal, else all]')
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'At most this many rows; -1 for all [default: 200 hits on a terminal, else all]')
            [CompletionResult]::new('--cwd', '--cwd', [CompletionResultType]::ParameterName, 'Only runs that worked in this folder or below it')
            [CompletionResult]::new('--agent', '--agent', [CompletionResultType]::ParameterName, 'Only runs of this agent or format, or whose name starts so')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only runs active at or after this local time: today, yesterday, 2h, 3d, 2026-03-01, 2026-03-01T14:00')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only runs active at or before this local time; a day counts to its end')
            [CompletionResult]::new('--finding', '--finding', [CompletionResultType]::ParameterName, 'Only runs with a finding, or with this one')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'Only runs that read or changed this file; a bare name fits in any folder')
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'Only runs with this text in their title')
            [CompletionResult]::new('--task', '--task', [CompletionResultType]::ParameterName, 'Only runs of this task of an evaluation')
            [CompletionResult]::new('--outcome', '--outcome', [CompletionResultType]::ParameterName, 'Only runs that an evaluation judged so: passed, failed or a score')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Print only the ids of the runs that match')
            [CompletionResult]::new('--runs-with-matches', '--runs-with-matches', [CompletionResultType]::ParameterName, 'Print only the ids of the runs that match')
            [CompletionResult]::new('-c', '-c', [CompletionResultType]::ParameterName, 'Print how many lines match in each run')
            [CompletionResult]::new('--count', '--count', [CompletionResultType]::ParameterName, 'Print how many lines match in each run')
            [CompletionResult]::new('--regex', '--regex', [CompletionResultType]::ParameterName, 'The text is a regular expression')
            [CompletionResult]::new('-i', '-i', [CompletionResultType]::ParameterName, 'Case never matters')
            [CompletionResult]::new('--ignore-case', '--ignore-case', [CompletionResultType]::ParameterName, 'Case never matters')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 'Case always matters')
            [CompletionResult]::new('--case-sensitive', '--case-sensitive', [CompletionResultType]::ParameterName, 'Case always matters')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;history' {
            [CompletionResult]::new('--branch', '--branch', [CompletionResultType]::ParameterName, 'The branch to read')
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'Read a dump from this Fabric server, downloading it once [default URL: $CF_API_URL]')
            [CompletionResult]::new('--identity', '--identity', [CompletionResultType]::ParameterName, 'The key file that signs requests to the server')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The scope''s key; in a run, its start will do [default: space]')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'At most this many revisions; -1 for all [default: all, but 200 of a Fabric space]')
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'At most this many revisions; -1 for all [default: all, but 200 of a Fabric space]')
            [CompletionResult]::new('--match', '--match', [CompletionResultType]::ParameterName, 'Only the revisions that left the JSON value in this file (- for standard input); exit with 1 if none did')
            [CompletionResult]::new('--path', '--path', [CompletionResultType]::ParameterName, 'Select inside the value, as in tokens/output')
            [CompletionResult]::new('--path-json', '--path-json', [CompletionResultType]::ParameterName, 'Select inside the value by a JSON array of keys, as in ''["tokens","output"]''')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--doc', '--doc', [CompletionResultType]::ParameterName, 'Select a Fabric entity''s whole document, not only its value')
            [CompletionResult]::new('--all-scopes', '--all-scopes', [CompletionResultType]::ParameterName, 'Look for the value in every scope')
            [CompletionResult]::new('--follow-links', '--follow-links', [CompletionResultType]::ParameterName, 'FILE holds what the links lead to, and each linked entity is matched on its own')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;value-at' {
            [CompletionResult]::new('--branch', '--branch', [CompletionResultType]::ParameterName, 'The branch to read')
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'Read a dump from this Fabric server, downloading it once [default URL: $CF_API_URL]')
            [CompletionResult]::new('--identity', '--identity', [CompletionResultType]::ParameterName, 'The key file that signs requests to the server')
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'After this seq [default: the last]')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The scope''s key; in a run, its start will do [default: space]')
            [CompletionResult]::new('--path', '--path', [CompletionResultType]::ParameterName, 'Select inside the value, as in tokens/output')
            [CompletionResult]::new('--path-json', '--path-json', [CompletionResultType]::ParameterName, 'Select inside the value by a JSON array of keys, as in ''["tokens","output"]''')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'Read the most private scope that this identity has a revision in')
            [CompletionResult]::new('--session', '--session', [CompletionResultType]::ParameterName, 'The session of the identity')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--doc', '--doc', [CompletionResultType]::ParameterName, 'Select a Fabric entity''s whole document, not only its value')
            [CompletionResult]::new('--full-depth', '--full-depth', [CompletionResultType]::ParameterName, 'Do not cut the value below 8 levels; values of runs and journals are never cut')
            [CompletionResult]::new('--follow-links', '--follow-links', [CompletionResultType]::ParameterName, 'Replace each link with what it leads to, at the same seq')
            [CompletionResult]::new('--raw', '--raw', [CompletionResultType]::ParameterName, 'Print a string exactly as it is; for null or no value, print nothing and exit with 1')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'Exit with 1 if there is no value')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;overlay' {
            [CompletionResult]::new('--branch', '--branch', [CompletionResultType]::ParameterName, 'The branch to read')
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'Read a dump from this Fabric server, downloading it once [default URL: $CF_API_URL]')
            [CompletionResult]::new('--identity', '--identity', [CompletionResultType]::ParameterName, 'The key file that signs requests to the server')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;diff' {
            [CompletionResult]::new('--branch', '--branch', [CompletionResultType]::ParameterName, 'The branch to read')
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'Read a dump from this Fabric server, downloading it once [default URL: $CF_API_URL]')
            [CompletionResult]::new('--identity', '--identity', [CompletionResultType]::ParameterName, 'The key file that signs requests to the server')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'The earlier seq [default: 0, before anything]')
            [CompletionResult]::new('--to', '--to', [CompletionResultType]::ParameterName, 'The later seq [default: the last]')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The scope''s key; in a run, its start will do [default: space]')
            [CompletionResult]::new('--path', '--path', [CompletionResultType]::ParameterName, 'Select inside the value, as in tokens/output')
            [CompletionResult]::new('--path-json', '--path-json', [CompletionResultType]::ParameterName, 'Select inside the value by a JSON array of keys, as in ''["tokens","output"]''')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--doc', '--doc', [CompletionResultType]::ParameterName, 'Select a Fabric entity''s whole document, not only its value')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'Exit with 1 if anything changed')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;provenance' {
            [CompletionResult]::new('--branch', '--branch', [CompletionResultType]::ParameterName, 'The branch to read')
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'Read a dump from this Fabric server, downloading it once [default URL: $CF_API_URL]')
            [CompletionResult]::new('--identity', '--identity', [CompletionResultType]::ParameterName, 'The key file that signs requests to the server')
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'After this seq [default: the last]')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The scope''s key; in a run, its start will do [default: space]')
            [CompletionResult]::new('--path', '--path', [CompletionResultType]::ParameterName, 'Select inside the value, as in tokens/output')
            [CompletionResult]::new('--path-json', '--path-json', [CompletionResultType]::ParameterName, 'Select inside the value by a JSON array of keys, as in ''["tokens","output"]''')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--doc', '--doc', [CompletionResultType]::ParameterName, 'Select a Fabric entity''s whole document, not only its value')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;summary' {
            [CompletionResult]::new('--repo', '--repo', [CompletionResultType]::ParameterName, 'The git repository whose commits hold the run''s work [default: the one around the run''s folder, if that is here]')
            [CompletionResult]::new('--prices', '--prices', [CompletionResultType]::ParameterName, 'Prices in LiteLLM''s format, which outrank the built-in ones [env: AGENTDBG_PRICES]')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'What to print [default: text]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--no-repo', '--no-repo', [CompletionResultType]::ParameterName, 'Use only what the run recorded')
            [CompletionResult]::new('--no-redact', '--no-redact', [CompletionResultType]::ParameterName, 'Keep secrets and home folders in the Markdown')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;show' {
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The subagent whose seqs are meant; the start of its key will do [default: the main agent]')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'Only stages from this seq on')
            [CompletionResult]::new('--to', '--to', [CompletionResultType]::ParameterName, 'Only stages up to this seq')
            [CompletionResult]::new('--turn', '--turn', [CompletionResultType]::ParameterName, 'Only the stages of this prompt, counted from 1')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'At most this many stages, or the last so many items of a tab; -1 for all')
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'At most this many stages, or the last so many items of a tab; -1 for all')
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'Put the cursor on the step that this record belongs to, and print it whole')
            [CompletionResult]::new('--stage', '--stage', [CompletionResultType]::ParameterName, 'Put the cursor on this stage, counted from 1, where a seq does not tell it from others')
            [CompletionResult]::new('--call', '--call', [CompletionResultType]::ParameterName, 'And on this call of it, counted from 1')
            [CompletionResult]::new('--move', '--move', [CompletionResultType]::ParameterName, 'Then move it; without --seq or --stage it starts at the first stop')
            [CompletionResult]::new('--tab', '--tab', [CompletionResultType]::ParameterName, 'Print this tab of the inspector as of the cursor; with no cursor, text covers the whole run')
            [CompletionResult]::new('--stops', '--stops', [CompletionResultType]::ParameterName, 'What to stop on [default: changes,failures,permissions,tests]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--expand', '--expand', [CompletionResultType]::ParameterName, 'List the calls inside each Explore group')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;debug' {
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The subagent whose seqs are meant; the start of its key will do [default: the main agent]')
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'Start at this seq [default: the summary, and behind it the first stop]')
            [CompletionResult]::new('--stops', '--stops', [CompletionResultType]::ParameterName, 'What to stop on [default: changes,failures,permissions,tests]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Keep up with the run as it grows')
            [CompletionResult]::new('--follow', '--follow', [CompletionResultType]::ParameterName, 'Keep up with the run as it grows')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;timeline' {
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The subagent whose seqs are meant; the start of its key will do [default: the main agent]')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'At most this many rows; -1 for all')
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'At most this many rows; -1 for all')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'Only events from this seq on')
            [CompletionResult]::new('--to', '--to', [CompletionResultType]::ParameterName, 'Only events up to this seq')
            [CompletionResult]::new('--category', '--category', [CompletionResultType]::ParameterName, 'Only events of these categories')
            [CompletionResult]::new('--type', '--type', [CompletionResultType]::ParameterName, 'Only events of these types, as `timeline` names them')
            [CompletionResult]::new('--text', '--text', [CompletionResultType]::ParameterName, 'Only events with this text in their type, summary or record, whatever its case')
            [CompletionResult]::new('--origin', '--origin', [CompletionResultType]::ParameterName, 'Only events recorded in this terminal pane')
            [CompletionResult]::new('--window', '--window', [CompletionResultType]::ParameterName, 'Only events this long before the newest one, as in 30s or 5m')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Go on printing rows as the run grows; with --json, one a line')
            [CompletionResult]::new('--follow', '--follow', [CompletionResultType]::ParameterName, 'Go on printing rows as the run grows; with --json, one a line')
            [CompletionResult]::new('--no-compact', '--no-compact', [CompletionResultType]::ParameterName, 'Give each streaming delta a row of its own')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;calls' {
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The subagent whose seqs are meant; the start of its key will do [default: the main agent]')
            [CompletionResult]::new('--sort', '--sort', [CompletionResultType]::ParameterName, 'The order of the calls')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'At most this many calls; -1 for all')
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'At most this many calls; -1 for all')
            [CompletionResult]::new('--prices', '--prices', [CompletionResultType]::ParameterName, 'Prices in LiteLLM''s format, which outrank the built-in ones [env: AGENTDBG_PRICES]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--changes', '--changes', [CompletionResultType]::ParameterName, 'Show what differs from the call before: messages, tools and the system prompt')
            [CompletionResult]::new('--failed', '--failed', [CompletionResultType]::ParameterName, 'The requests that failed, which are no model calls and are numbered apart')
            [CompletionResult]::new('--full', '--full', [CompletionResultType]::ParameterName, 'Print long messages and tool definitions whole')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;cat' {
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The subagent whose seqs are meant; the start of its key will do [default: the main agent]')
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'After this seq [default: the last]')
            [CompletionResult]::new('--before', '--before', [CompletionResultType]::ParameterName, 'Before the step that this seq belongs to')
            [CompletionResult]::new('--repo', '--repo', [CompletionResultType]::ParameterName, 'The git repository that the run worked in [default: the one around the run''s folder, if that is here]')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'The commit that the run stood on [default: the recorded one, else found by its branch and time]')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write to this file, whole or not at all')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write to this file, whole or not at all')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--original', '--original', [CompletionResultType]::ParameterName, 'Before the run first changed it')
            [CompletionResult]::new('--partial', '--partial', [CompletionResultType]::ParameterName, 'If only some lines are known, print those and mark the gaps')
            [CompletionResult]::new('--no-repo', '--no-repo', [CompletionResultType]::ParameterName, 'Use only what the run recorded')
            [CompletionResult]::new('--force', '--force', [CompletionResultType]::ParameterName, 'Overwrite the file if it exists')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;blame' {
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The subagent whose seqs are meant; the start of its key will do [default: the main agent]')
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'After this seq [default: the last]')
            [CompletionResult]::new('--repo', '--repo', [CompletionResultType]::ParameterName, 'The git repository that the run worked in [default: the one around the run''s folder, if that is here]')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'The commit that the run stood on [default: the recorded one, else found by its branch and time]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--no-repo', '--no-repo', [CompletionResultType]::ParameterName, 'Use only what the run recorded')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;why' {
            [CompletionResult]::new('--commit', '--commit', [CompletionResultType]::ParameterName, 'A commit, or A..B for what B has added since it left A')
            [CompletionResult]::new('--repo', '--repo', [CompletionResultType]::ParameterName, 'Ask as if from this folder [default: the current one]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;checkout' {
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The subagent whose seqs are meant; the start of its key will do [default: the main agent]')
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'After this seq [default: the last]')
            [CompletionResult]::new('--repo', '--repo', [CompletionResultType]::ParameterName, 'The git repository that the run worked in [default: the one around the run''s folder, if that is here]')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'The commit that the run stood on [default: the recorded one, else found by its branch and time]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--partial', '--partial', [CompletionResultType]::ParameterName, 'Exit with 0 even if some files are not known')
            [CompletionResult]::new('--no-repo', '--no-repo', [CompletionResultType]::ParameterName, 'Use only what the run recorded')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;bisect' {
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'The subagent whose seqs are meant; the start of its key will do [default: the main agent]')
            [CompletionResult]::new('--good', '--good', [CompletionResultType]::ParameterName, 'Start after the step with this seq [default: before the first]')
            [CompletionResult]::new('--bad', '--bad', [CompletionResultType]::ParameterName, 'End after the step with this seq [default: the last]')
            [CompletionResult]::new('--setup', '--setup', [CompletionResultType]::ParameterName, 'A shell command to run once in the copy first, such as `npm ci`')
            [CompletionResult]::new('--link', '--link', [CompletionResultType]::ParameterName, 'Link this path of your own work tree into the copy, such as node_modules')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'End the command after this long, and count the step as bad')
            [CompletionResult]::new('--repo', '--repo', [CompletionResultType]::ParameterName, 'The git repository that the run worked in [default: the one around the run''s folder, if that is here]')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'The commit that the run stood on [default: the recorded one, else found by its branch and time]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'Try every step, and show where it broke and where it was mended')
            [CompletionResult]::new('--partial', '--partial', [CompletionResultType]::ParameterName, 'Also try steps at which files are not known, with those as they last were')
            [CompletionResult]::new('--no-repo', '--no-repo', [CompletionResultType]::ParameterName, 'Use only what the run recorded')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;compare' {
            [CompletionResult]::new('--by', '--by', [CompletionResultType]::ParameterName, 'What to compare [default: call, but kind for runs of different agents or formats]')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'At most this many changes; -1 for all, with whole diffs [default: 40, but all in JSON]')
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'At most this many changes; -1 for all, with whole diffs [default: 40, but all in JSON]')
            [CompletionResult]::new('--prices', '--prices', [CompletionResultType]::ParameterName, 'Prices in LiteLLM''s format, which outrank the built-in ones [env: AGENTDBG_PRICES]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--exit-code', '--exit-code', [CompletionResultType]::ParameterName, 'Exit with 1 if the runs differ')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;check' {
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'What to print [default: text]')
            [CompletionResult]::new('--report', '--report', [CompletionResultType]::ParameterName, 'Also write a report of this kind to FILE; without a file it follows what is printed')
            [CompletionResult]::new('--save-baseline', '--save-baseline', [CompletionResultType]::ParameterName, 'Save the run''s figures as a small file to commit and to use as a baseline')
            [CompletionResult]::new('--prices', '--prices', [CompletionResultType]::ParameterName, 'Prices in LiteLLM''s format, which outrank the built-in ones [env: AGENTDBG_PRICES]')
            [CompletionResult]::new('--max-tokens', '--max-tokens', [CompletionResultType]::ParameterName, 'At most this many tokens, cached ones included')
            [CompletionResult]::new('--max-cost', '--max-cost', [CompletionResultType]::ParameterName, 'At most this many US dollars')
            [CompletionResult]::new('--max-time', '--max-time', [CompletionResultType]::ParameterName, 'At most this long from the first record to the last, as in 90s or 10m')
            [CompletionResult]::new('--max-tool-calls', '--max-tool-calls', [CompletionResultType]::ParameterName, 'At most this many tool calls')
            [CompletionResult]::new('--max-model-calls', '--max-model-calls', [CompletionResultType]::ParameterName, 'At most this many model calls')
            [CompletionResult]::new('--max-failures', '--max-failures', [CompletionResultType]::ParameterName, 'At most this many failed tool calls')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'No finding with these codes')
            [CompletionResult]::new('--forbid-tool', '--forbid-tool', [CompletionResultType]::ParameterName, 'No call of a tool with this name or of this kind; * stands for any text')
            [CompletionResult]::new('--require-tool', '--require-tool', [CompletionResultType]::ParameterName, 'At least one call of a tool with this name or of this kind')
            [CompletionResult]::new('--forbid-command', '--forbid-command', [CompletionResultType]::ParameterName, 'No shell command with these words in it; * stands for any text')
            [CompletionResult]::new('--require-command', '--require-command', [CompletionResultType]::ParameterName, 'At least one shell command with these words in it')
            [CompletionResult]::new('--protect', '--protect', [CompletionResultType]::ParameterName, 'No change to files that match this glob, or that lie in such a folder')
            [CompletionResult]::new('--expect', '--expect', [CompletionResultType]::ParameterName, 'A value: ENTITY[@SEQ][#/POINTER]=JSON, or ~=TEXT for text that it must contain')
            [CompletionResult]::new('--baseline', '--baseline', [CompletionResultType]::ParameterName, 'No worse than this trace, run or saved baseline')
            [CompletionResult]::new('--tolerance', '--tolerance', [CompletionResultType]::ParameterName, 'How far past the baseline a run may go: 10%, or for one measure cost=10% or failures=2 [default: 25%]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--no-redact', '--no-redact', [CompletionResultType]::ParameterName, 'Keep secrets and home folders in the reports')
            [CompletionResult]::new('--tests-pass', '--tests-pass', [CompletionResultType]::ParameterName, 'The last tests passed, and no code changed after them')
            [CompletionResult]::new('--no-secrets', '--no-secrets', [CompletionResultType]::ParameterName, 'No secret in any prompt, reply, argument or output')
            [CompletionResult]::new('--allow-unknown', '--allow-unknown', [CompletionResultType]::ParameterName, 'Pass a rule whose evidence the trace lacks')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;stats' {
            [CompletionResult]::new('--by', '--by', [CompletionResultType]::ParameterName, 'Also give the totals of each of these')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'At most this many groups; -1 for all')
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'At most this many groups; -1 for all')
            [CompletionResult]::new('--prices', '--prices', [CompletionResultType]::ParameterName, 'Prices in LiteLLM''s format, which outrank the built-in ones [env: AGENTDBG_PRICES]')
            [CompletionResult]::new('--cwd', '--cwd', [CompletionResultType]::ParameterName, 'Only runs that worked in this folder or below it')
            [CompletionResult]::new('--agent', '--agent', [CompletionResultType]::ParameterName, 'Only runs of this agent or format, or whose name starts so')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only runs active at or after this local time: today, yesterday, 2h, 3d, 2026-03-01, 2026-03-01T14:00')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only runs active at or before this local time; a day counts to its end')
            [CompletionResult]::new('--finding', '--finding', [CompletionResultType]::ParameterName, 'Only runs with a finding, or with this one')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'Only runs that read or changed this file; a bare name fits in any folder')
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'Only runs with this text in their title')
            [CompletionResult]::new('--task', '--task', [CompletionResultType]::ParameterName, 'Only runs of this task of an evaluation')
            [CompletionResult]::new('--outcome', '--outcome', [CompletionResultType]::ParameterName, 'Only runs that an evaluation judged so: passed, failed or a score')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;patterns' {
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'At most this many patterns; -1 for all [default: 20 as text, else all]')
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'At most this many patterns; -1 for all [default: 20 as text, else all]')
            [CompletionResult]::new('--by', '--by', [CompletionResultType]::ParameterName, 'What to rank them by')
            [CompletionResult]::new('--cwd', '--cwd', [CompletionResultType]::ParameterName, 'Only runs that worked in this folder or below it')
            [CompletionResult]::new('--agent', '--agent', [CompletionResultType]::ParameterName, 'Only runs of this agent or format, or whose name starts so')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only runs active at or after this local time: today, yesterday, 2h, 3d, 2026-03-01, 2026-03-01T14:00')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only runs active at or before this local time; a day counts to its end')
            [CompletionResult]::new('--finding', '--finding', [CompletionResultType]::ParameterName, 'Only runs with a finding, or with this one')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'Only runs that read or changed this file; a bare name fits in any folder')
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'Only runs with this text in their title')
            [CompletionResult]::new('--task', '--task', [CompletionResultType]::ParameterName, 'Only runs of this task of an evaluation')
            [CompletionResult]::new('--outcome', '--outcome', [CompletionResultType]::ParameterName, 'Only runs that an evaluation judged so: passed, failed or a score')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;export' {
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'What to write [default: by the extension of -o, else json]')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write to this file, and not to standard output')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write to this file, and not to standard output')
            [CompletionResult]::new('--endpoint', '--endpoint', [CompletionResultType]::ParameterName, 'Send spans to this OTLP/HTTP collector, with the headers in OTEL_EXPORTER_OTLP_HEADERS')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'Only this agent''s part, whose seqs are then the ones meant')
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'The run as it was at this seq')
            [CompletionResult]::new('--repo', '--repo', [CompletionResultType]::ParameterName, 'The git repository that the run worked in [default: the one around the run''s folder, if that is here]')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'The commit that the run stood on [default: the recorded one, else found by its branch and time]')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'Only events from this seq on')
            [CompletionResult]::new('--to', '--to', [CompletionResultType]::ParameterName, 'Only events up to this seq')
            [CompletionResult]::new('--category', '--category', [CompletionResultType]::ParameterName, 'Only events of these categories')
            [CompletionResult]::new('--type', '--type', [CompletionResultType]::ParameterName, 'Only events of these types, as `timeline` names them')
            [CompletionResult]::new('--text', '--text', [CompletionResultType]::ParameterName, 'Only events with this text in their type, summary or record, whatever its case')
            [CompletionResult]::new('--origin', '--origin', [CompletionResultType]::ParameterName, 'Only events recorded in this terminal pane')
            [CompletionResult]::new('--window', '--window', [CompletionResultType]::ParameterName, 'Only events this long before the newest one, as in 30s or 5m')
            [CompletionResult]::new('--cwd', '--cwd', [CompletionResultType]::ParameterName, 'Only runs that worked in this folder or below it')
            [CompletionResult]::new('--agent', '--agent', [CompletionResultType]::ParameterName, 'Only runs of this agent or format, or whose name starts so')
            [CompletionResult]::new('--since', '--since', [CompletionResultType]::ParameterName, 'Only runs active at or after this local time: today, yesterday, 2h, 3d, 2026-03-01, 2026-03-01T14:00')
            [CompletionResult]::new('--until', '--until', [CompletionResultType]::ParameterName, 'Only runs active at or before this local time; a day counts to its end')
            [CompletionResult]::new('--finding', '--finding', [CompletionResultType]::ParameterName, 'Only runs with a finding, or with this one')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'Only runs that read or changed this file; a bare name fits in any folder')
            [CompletionResult]::new('--title', '--title', [CompletionResultType]::ParameterName, 'Only runs with this text in their title')
            [CompletionResult]::new('--task', '--task', [CompletionResultType]::ParameterName, 'Only runs of this task of an evaluation')
            [CompletionResult]::new('--outcome', '--outcome', [CompletionResultType]::ParameterName, 'Only runs that an evaluation judged so: passed, failed or a score')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'Every run in the store')
            [CompletionResult]::new('--no-redact', '--no-redact', [CompletionResultType]::ParameterName, 'Keep secrets, home folders and images as they were recorded')
            [CompletionResult]::new('--images', '--images', [CompletionResultType]::ParameterName, 'Keep images, which redaction cannot look into')
            [CompletionResult]::new('--no-repo', '--no-repo', [CompletionResultType]::ParameterName, 'Use only what the run recorded')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;record' {
            [CompletionResult]::new('--upstream', '--upstream', [CompletionResultType]::ParameterName, 'Record the program''s model calls through a loopback proxy to this base URL')
            [CompletionResult]::new('--env', '--env', [CompletionResultType]::ParameterName, 'The variables to set to the proxy''s URL [default: ANTHROPIC_BASE_URL or OPENAI_BASE_URL]')
            [CompletionResult]::new('--max-calls', '--max-calls', [CompletionResultType]::ParameterName, 'Keep only the first so many model calls, or with --acp prompts; the run marks where it stops')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--acp', '--acp', [CompletionResultType]::ParameterName, 'Record the Agent Client Protocol on the program''s standard input and output')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;serve' {
            [CompletionResult]::new('--port', '--port', [CompletionResultType]::ParameterName, 'The port [default: any free one; 4318 with --otlp]')
            [CompletionResult]::new('--host', '--host', [CompletionResultType]::ParameterName, 'The address to listen on; any but loopback shows traces to the network, unencrypted')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--otlp', '--otlp', [CompletionResultType]::ParameterName, 'Also take OTLP/HTTP traces into the store')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;ask' {
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'Pin the conversation to the run as of this seq [default: the last]')
            [CompletionResult]::new('--conversation', '--conversation', [CompletionResultType]::ParameterName, 'Go on with this conversation')
            [CompletionResult]::new('--turn-id', '--turn-id', [CompletionResultType]::ParameterName, 'The turn''s id; asking the same under it again returns the stored receipt')
            [CompletionResult]::new('--actor', '--actor', [CompletionResultType]::ParameterName, 'Who you are in the catalog [default: your login name]')
            [CompletionResult]::new('--show', '--show', [CompletionResultType]::ParameterName, 'Print one')
            [CompletionResult]::new('--delete', '--delete', [CompletionResultType]::ParameterName, 'Delete one')
            [CompletionResult]::new('--model', '--model', [CompletionResultType]::ParameterName, 'The model''s name')
            [CompletionResult]::new('--provider', '--provider', [CompletionResultType]::ParameterName, 'The API that its server speaks [default: anthropic for a claude model, else openai]')
            [CompletionResult]::new('--base-url', '--base-url', [CompletionResultType]::ParameterName, 'Its server [default: the provider''s own]')
            [CompletionResult]::new('--key-env', '--key-env', [CompletionResultType]::ParameterName, 'The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY, for that provider''s own models]')
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'Give up on a turn after this long [default: 2m]')
            [CompletionResult]::new('--max-rounds', '--max-rounds', [CompletionResultType]::ParameterName, 'At most this many rounds of tool calls [default: 12]')
            [CompletionResult]::new('--max-output-tokens', '--max-output-tokens', [CompletionResultType]::ParameterName, 'At most this many tokens in one reply, thinking included [default: 16384]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--new', '--new', [CompletionResultType]::ParameterName, 'Start a new conversation')
            [CompletionResult]::new('--list', '--list', [CompletionResultType]::ParameterName, 'List them, or with RUN those about one run')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;mcp' {
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--no-redact', '--no-redact', [CompletionResultType]::ParameterName, 'Hand over secrets and home folders as they were recorded')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;send' {
            [CompletionResult]::new('--source', '--source', [CompletionResultType]::ParameterName, 'The configured source to send through [default: the run''s, or the only one of its agent]')
            [CompletionResult]::new('--id', '--id', [CompletionResultType]::ParameterName, 'The command''s id; one that was used before is not run again [default: a new one]')
            [CompletionResult]::new('--actor', '--actor', [CompletionResultType]::ParameterName, 'Who you are in the catalog [default: your login name]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Only show the command')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('prompt', 'prompt', [CompletionResultType]::ParameterValue, 'Give the agent a prompt, and wait for its turn to end')
            [CompletionResult]::new('cancel', 'cancel', [CompletionResultType]::ParameterValue, 'Stop the prompt that is in flight')
            [CompletionResult]::new('rename', 'rename', [CompletionResultType]::ParameterValue, 'Give the session a title')
            [CompletionResult]::new('set-mode', 'set-mode', [CompletionResultType]::ParameterValue, 'Switch the session''s mode')
            [CompletionResult]::new('set-config-option', 'set-config-option', [CompletionResultType]::ParameterValue, 'Set one of the session''s options')
            break
        }
        'agentdbg;send;prompt' {
            [CompletionResult]::new('--source', '--source', [CompletionResultType]::ParameterName, 'The configured source to send through [default: the run''s, or the only one of its agent]')
            [CompletionResult]::new('--id', '--id', [CompletionResultType]::ParameterName, 'The command''s id; one that was used before is not run again [default: a new one]')
            [CompletionResult]::new('--actor', '--actor', [CompletionResultType]::ParameterName, 'Who you are in the catalog [default: your login name]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Only show the command')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;send;cancel' {
            [CompletionResult]::new('--source', '--source', [CompletionResultType]::ParameterName, 'The configured source to send through [default: the run''s, or the only one of its agent]')
            [CompletionResult]::new('--id', '--id', [CompletionResultType]::ParameterName, 'The command''s id; one that was used before is not run again [default: a new one]')
            [CompletionResult]::new('--actor', '--actor', [CompletionResultType]::ParameterName, 'Who you are in the catalog [default: your login name]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Only show the command')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;send;rename' {
            [CompletionResult]::new('--source', '--source', [CompletionResultType]::ParameterName, 'The configured source to send through [default: the run''s, or the only one of its agent]')
            [CompletionResult]::new('--id', '--id', [CompletionResultType]::ParameterName, 'The command''s id; one that was used before is not run again [default: a new one]')
            [CompletionResult]::new('--actor', '--actor', [CompletionResultType]::ParameterName, 'Who you are in the catalog [default: your login name]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Only show the command')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;send;set-mode' {
            [CompletionResult]::new('--source', '--source', [CompletionResultType]::ParameterName, 'The configured source to send through [default: the run''s, or the only one of its agent]')
            [CompletionResult]::new('--id', '--id', [CompletionResultType]::ParameterName, 'The command''s id; one that was used before is not run again [default: a new one]')
            [CompletionResult]::new('--actor', '--actor', [CompletionResultType]::ParameterName, 'Who you are in the catalog [default: your login name]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Only show the command')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;send;set-config-option' {
            [CompletionResult]::new('--source', '--source', [CompletionResultType]::ParameterName, 'The configured source to send through [default: the run''s, or the only one of its agent]')
            [CompletionResult]::new('--id', '--id', [CompletionResultType]::ParameterName, 'The command''s id; one that was used before is not run again [default: a new one]')
            [CompletionResult]::new('--actor', '--actor', [CompletionResultType]::ParameterName, 'Who you are in the catalog [default: your login name]')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Only show the command')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;status' {
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'Print at most the last so many rows of each table; -1 for all')
            [CompletionResult]::new('--limit', '--limit', [CompletionResultType]::ParameterName, 'Print at most the last so many rows of each table; -1 for all')
            [CompletionResult]::new('--seq', '--seq', [CompletionResultType]::ParameterName, 'As of this seq of the space, or of the catalog')
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'Read a dump from this Fabric server, downloading it once [default URL: $CF_API_URL]')
            [CompletionResult]::new('--identity', '--identity', [CompletionResultType]::ParameterName, 'The key file that signs requests to the server')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;verify' {
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--rebuild', '--rebuild', [CompletionResultType]::ParameterName, 'First remake every index from the stored bytes')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;backup' {
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--force', '--force', [CompletionResultType]::ParameterName, 'Overwrite the file if it exists')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;forget' {
            [CompletionResult]::new('--before', '--before', [CompletionResultType]::ParameterName, 'Every run whose last activity was before this local time: a date, or a time ago such as 90d')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Only list what would be erased')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;pull' {
            [CompletionResult]::new('--remote', '--remote', [CompletionResultType]::ParameterName, 'Read a dump from this Fabric server, downloading it once [default URL: $CF_API_URL]')
            [CompletionResult]::new('--identity', '--identity', [CompletionResultType]::ParameterName, 'The key file that signs requests to the server')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'Every space that the server offers')
            [CompletionResult]::new('--force', '--force', [CompletionResultType]::ParameterName, 'Download even if there is a cached copy')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'agentdbg;completions' {
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;man' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write every page into this folder')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write every page into this folder')
            [CompletionResult]::new('--store', '--store', [CompletionResultType]::ParameterName, 'The store''s SQLite file [default: agentdbg/store.db in your data folder] [env: AGENTDBG_STORE]')
            [CompletionResult]::new('--input-format', '--input-format', [CompletionResultType]::ParameterName, 'Read trace files as this format, whatever they look like')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Print one JSON document')
            [CompletionResult]::new('--no-refresh', '--no-refresh', [CompletionResultType]::ParameterName, 'Do not first pick up changes in the agents'' folders')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Say on stderr why each file was taken or passed over')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'agentdbg;help' {
            [CompletionResult]::new('load', 'load', [CompletionResultType]::ParameterValue, 'Keep traces in the store, or a JSON document in a journal')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'List the runs, or what one space holds')
            [CompletionResult]::new('search', 'search', [CompletionResultType]::ParameterValue, 'Find text in prompts, replies, reasoning and tool calls')
            [CompletionResult]::new('history', 'history', [CompletionResultType]::ParameterValue, 'List the revisions of an entity, oldest first')
            [CompletionResult]::new('value-at', 'value-at', [CompletionResultType]::ParameterValue, 'Print an entity''s value as of a seq')
            [CompletionResult]::new('overlay', 'overlay', [CompletionResultType]::ParameterValue, 'Show an entity''s latest value in every scope that holds it')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Show what changed between two seqs, in one entity or in all')
            [CompletionResult]::new('provenance', 'provenance', [CompletionResultType]::ParameterValue, 'Say where a value came from, and how to get it again')
            [CompletionResult]::new('summary', 'summary', [CompletionResultType]::ParameterValue, 'See a run on one screen')
            [CompletionResult]::new('show', 'show', [CompletionResultType]::ParameterValue, 'Read a run as a notebook: its findings, then its stages')
            [CompletionResult]::new('debug', 'debug', [CompletionResultType]::ParameterValue, 'Step through a run in a full-screen debugger')
            [CompletionResult]::new('timeline', 'timeline', [CompletionResultType]::ParameterValue, 'List a run''s events, one a row')
            [CompletionResult]::new('calls', 'calls', [CompletionResultType]::ParameterValue, 'List the model calls, or show what one was sent')
            [CompletionResult]::new('cat', 'cat', [CompletionResultType]::ParameterValue, 'Recover a file''s exact bytes as of any step')
            [CompletionResult]::new('blame', 'blame', [CompletionResultType]::ParameterValue, 'Show each line of a file with the step that wrote it')
            [CompletionResult]::new('why', 'why', [CompletionResultType]::ParameterValue, 'Name the run, step and prompt behind a line, file or commit')
            [CompletionResult]::new('checkout', 'checkout', [CompletionResultType]::ParameterValue, 'Write a copy of the workspace as of any step into a new folder')
            [CompletionResult]::new('bisect', 'bisect', [CompletionResultType]::ParameterValue, 'Find the step that broke something, by running your command')
            [CompletionResult]::new('compare', 'compare', [CompletionResultType]::ParameterValue, 'Find where two runs part, and what differs after that')
            [CompletionResult]::new('check', 'check', [CompletionResultType]::ParameterValue, 'Hold runs to rules, and exit with 1 if one is broken')
            [CompletionResult]::new('stats', 'stats', [CompletionResultType]::ParameterValue, 'Total up tokens, cost, calls, failures and time')
            [CompletionResult]::new('patterns', 'patterns', [CompletionResultType]::ParameterValue, 'Find the errors, denials and failing tests that keep coming back')
            [CompletionResult]::new('export', 'export', [CompletionResultType]::ParameterValue, 'Write runs in another format, with secrets redacted')
            [CompletionResult]::new('record', 'record', [CompletionResultType]::ParameterValue, 'Run an agent and store what passes through it')
            [CompletionResult]::new('serve', 'serve', [CompletionResultType]::ParameterValue, 'Debug runs in the browser, as they happen')
            [CompletionResult]::new('ask', 'ask', [CompletionResultType]::ParameterValue, 'Ask a model about a run, without touching it or its agent')
            [CompletionResult]::new('mcp', 'mcp', [CompletionResultType]::ParameterValue, 'Give your own agent read-only MCP tools to investigate runs')
            [CompletionResult]::new('send', 'send', [CompletionResultType]::ParameterValue, 'Command the real agent behind a run, which may change files')
            [CompletionResult]::new('status', 'status', [CompletionResultType]::ParameterValue, 'Show how the store is doing, or a Fabric space''s connector')
            [CompletionResult]::new('verify', 'verify', [CompletionResultType]::ParameterValue, 'Re-hash every stored chunk and check the indexes')
            [CompletionResult]::new('backup', 'backup', [CompletionResultType]::ParameterValue, 'Copy the store to a file, safely even during a load')
            [CompletionResult]::new('forget', 'forget', [CompletionResultType]::ParameterValue, 'Erase runs from the store for good')
            [CompletionResult]::new('pull', 'pull', [CompletionResultType]::ParameterValue, 'Download Fabric spaces from a server into the cache')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print the script that completes commands, runs and entities')
            [CompletionResult]::new('man', 'man', [CompletionResultType]::ParameterValue, 'Print a manual page, or write them all')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'agentdbg;help;load' {
            break
        }
        'agentdbg;help;list' {
            break
        }
        'agentdbg;help;search' {
            break
        }
        'agentdbg;help;history' {
            break
        }
        'agentdbg;help;value-at' {
            break
        }
        'agentdbg;help;overlay' {
            break
        }
        'agentdbg;help;diff' {
            break
        }
        'agentdbg;help;provenance' {
            break
        }
        'agentdbg;help;summary' {
            break
        }
        'agentdbg;help;show' {
            break
        }
        'agentdbg;help;debug' {
            break
        }
        'agentdbg;help;timeline' {
            break
        }
        'agentdbg;help;calls' {
            break
        }
        'agentdbg;help;cat' {
            break
        }
        'agentdbg;help;blame' {
            break
        }
        'agentdbg;help;why' {
            break
        }
        'agentdbg;help;checkout' {
            break
        }
        'agentdbg;help;bisect' {
            break
        }
        'agentdbg;help;compare' {
            break
        }
        'agentdbg;help;check' {
            break
        }
        'agentdbg;help;stats' {
            break
        }
        'agentdbg;help;patterns' {
            break
        }
        'agentdbg;help;export' {
            break
        }
        'agentdbg;help;record' {
            break
        }
        'agentdbg;help;serve' {
            break
        }
        'agentdbg;help;ask' {
            break
        }
        'agentdbg;help;mcp' {
            break
        }
        'agentdbg;help;send' {
            [CompletionResult]::new('prompt', 'prompt', [CompletionResultType]::ParameterValue, 'Give the agent a prompt, and wait for its turn to end')
            [CompletionResult]::new('cancel', 'cancel', [CompletionResultType]::ParameterValue, 'Stop the prompt that is in flight')
            [CompletionResult]::new('rename', 'rename', [CompletionResultType]::ParameterValue, 'Give the session a title')
            [CompletionResult]::new('set-mode', 'set-mode', [CompletionResultType]::ParameterValue, 'Switch the session''s mode')
            [CompletionResult]::new('set-config-option', 'set-config-option', [CompletionResultType]::ParameterValue, 'Set one of the session''s options')
            break
        }
        'agentdbg;help;send;prompt' {
            break
        }
        'agentdbg;help;send;cancel' {
            break
        }
        'agentdbg;help;send;rename' {
            break
        }
        'agentdbg;help;send;set-mode' {
            break
        }
        'agentdbg;help;send;set-config-option' {
            break
        }
        'agentdbg;help;status' {
            break
        }
        'agentdbg;help;verify' {
            break
        }
        'agentdbg;help;backup' {
            break
        }
        'agentdbg;help;forget' {
            break
        }
        'agentdbg;help;pull' {
            break
        }
        'agentdbg;help;completions' {
            break
        }
        'agentdbg;help;man' {
            break
        }
        'agentdbg;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}
