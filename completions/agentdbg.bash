# shellcheck shell=bash
# Bash breaks words at `:` and `=`, which ids and flags hold, so the line is split again here.
_agentdbg() {
    local line=${COMP_LINE:0:COMP_POINT} words candidate
    read -ra words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=("")
    local last=$((${#words[@]} - 1))
    local kept=${words[last]%"${words[last]##*[:=]}"}
    COMPREPLY=()
    while IFS= read -r candidate || [[ $candidate ]]; do
        printf -v candidate %q "${candidate#"$kept"}"
        COMPREPLY+=("${candidate/#\\~/\~}")
    done < <(_CLAP_IFS=$'\n' _CLAP_COMPLETE_INDEX=$last AGENTDBG_COMPLETE=bash agentdbg -- "${words[@]}" 2>/dev/null)
    [[ ${COMPREPLY-} == *[=/:] ]] && compopt -o nospace 2>/dev/null
    return 0
}
complete -o bashdefault -F _agentdbg agentdbg
