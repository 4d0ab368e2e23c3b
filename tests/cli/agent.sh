#!/bin/sh
# A scripted ACP agent. It logs what it is sent, and lists the sessions that the files page1 and page2 name.
answer() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$1" "$2"; }
say() { printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"%s","update":{"sessionUpdate":"%s","content":{"type":"text","text":"%s"}}}}\n' "$session" "$1" "$2"; }
refuse() { printf '{"jsonrpc":"2.0","id":%s,"error":{"code":%s,"message":"no"}}\n' "$id" "$1"; }

while read -r line; do
    printf '%s\n' "$line" >>received
    id=$(printf '%s' "$line" | sed -n 's/^{"id":\([0-9]*\).*/\1/p')
    session=$(printf '%s' "$line" | sed -n 's/.*"sessionId":"\([^"]*\)".*/\1/p')
    case $line in
    *'"initialize"'*) answer "$id" '{"protocolVersion":1}' ;;
    *session/list*cursor*) if [ -f page2 ]; then answer "$id" "{\"sessions\":[$(cat page2)]}"; else refuse -32603; fi ;;
    *session/list*) answer "$id" "{\"sessions\":[$(cat page1)],\"nextCursor\":\"2\"}" ;;
    *session/load*) say user_message_chunk "Hello from $session" && answer "$id" '{}' ;;
    *session/prompt*hang*) prompt=$id ;;
    *session/prompt*die*) exit 1 ;;
    *session/prompt*)
        prompt=$id
        printf '{"jsonrpc":"2.0","id":"ask","method":"session/request_permission","params":{"sessionId":"%s","toolCall":{"toolCallId":"t"},"options":[%s]}}\n' \
            "$session" '{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}'
        ;;
    *'"outcome"'*) session=s1 && say agent_message_chunk Done && answer "$prompt" '{"stopReason":"end_turn"}' ;;
    *session/cancel*) answer "$prompt" '{"stopReason":"cancelled"}' ;;
    *) refuse -32601 ;;
    esac
done
