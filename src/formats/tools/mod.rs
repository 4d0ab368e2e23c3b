//! What a tool call asks for, from its name and arguments, across agents.

mod reads;

pub use self::reads::{FileRead, lines_read};
use super::fields::{Fields, Raw};
use crate::model::{
    Action, FileChange, FileOp, Json, PlanChange, PlanItem, PlanStatus, ToolCall, patch,
};
use crate::text::shell_quote;

const PATH: &[&str] = &[
    "file_path",
    "filePath",
    "path",
    "absolute_path",
    "notebook_path",
    "target_file",
    "filename",
    "file",
];
const CONTENT: &[&str] = &["content", "file_text", "contents", "text"];
const OLD: &[&str] = &["old_string", "oldString", "oldText", "old_str", "old_text"];
const NEW: &[&str] = &["new_string", "newString", "newText", "new_str", "new_text"];
const ALL: &[&str] = &["replace_all", "replaceAll", "allow_multiple"];
const COMMAND: &[&str] = &["command", "cmd", "keystrokes", "script"];
const FOLDER: &[&str] = &[
    "workdir",
    "cwd",
    "working_directory",
    "dir_path",
    "directory",
];
const QUERY: &[&str] = &["pattern", "query", "regex", "glob", "path", "dir_path"];
const TARGET: &[&str] = &["url", "query", "prompt"];
const TASK: &[&str] = &["prompt", "message", "objective", "task", "description"];

/// The tools that do one thing, whatever each agent calls its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Read,
    Search,
    Write,
    Replace,
    Patch,
    Delete,
    /// Changes a file in a way that its arguments do not spell out.
    Rewrite,
    /// Views, creates or edits, as its `command` says.
    Editor,
    Shell,
    Fetch,
    /// Gives the whole plan anew.
    PlanList,
    /// Reads the plan, or changes one item.
    PlanItem,
    Delegate,
}

/// Names are in lower case, without separators.
#[rustfmt::skip]
const FAMILIES: &[(Family, &[&str])] = &[
    (Family::Read, &["read", "readfile", "readtextfile", "viewfile", "viewimage", "notebookread"]),
    (Family::Shell, &[
        "bash", "shell", "execcommand", "shellcommand", "localshell", "containerexec", "powershell",
        "runshellcommand", "bashcommand", "executebash", "executecommand", "runcommand",
        "runterminalcmd", "runinterminal", "terminal",
    ]),
    (Family::Replace, &["edit", "multiedit", "replace", "editfile", "strreplace", "searchreplace"]),
    (Family::Write, &["write", "writefile", "writetextfile", "writetofile", "createfile"]),
    (Family::Search, &[
        "grep", "glob", "find", "ls", "list", "grepsearch", "grepfiles", "searchfilecontent",
        "searchfiles", "filesearch", "codebasesearch", "listdirectory", "listdir", "listfiles",
        "readmanyfiles",
    ]),
    (Family::Patch, &["applypatch", "patch"]),
    (Family::Delete, &["deletefile"]),
    (Family::Rewrite, &["notebookedit"]),
    (Family::Editor, &["strreplaceeditor", "strreplacebasededittool", "texteditor", "fileeditor"]),
    (Family::Fetch, &["webfetch", "websearch", "googlewebsearch", "fetch", "fetchurl"]),
    (Family::PlanList, &["todowrite", "writetodos", "updateplan"]),
    (Family::PlanItem, &[
        "todo", "todoread", "taskcreate", "taskupdate", "taskget", "tasklist", "enterplanmode",
        "exitplanmode",
    ]),
    (Family::Delegate, &[
        "task", "agent", "subagent", "spawnagent", "invokeagent", "delegatetoagent", "sendmessage",
        "sendinput", "waitagent", "closeagent", "resumeagent",
    ]),
];

fn family(name: &str) -> Option<Family> {
    let plain: Vec<u8> = name
        .bytes()
        .filter(|byte| !b"_-. ".contains(byte))
        .map(|byte| byte.to_ascii_lowercase())
        .collect();
    let (family, _) = FAMILIES
        .iter()
        .find(|(_, names)| names.iter().any(|name| name.as_bytes() == plain))?;
    Some(*family)
}

/// Whether a tool of this name runs commands.
pub fn is_shell(name: &str) -> bool {
    family(name) == Some(Family::Shell)
}

/// Whether a tool of this name runs commands or changes files.
pub fn acts_on_files(name: &str) -> bool {
    use Family::{Delete, Editor, Patch, Replace, Rewrite, Shell, Write};
    matches!(
        family(name),
        Some(Shell | Write | Replace | Patch | Delete | Rewrite | Editor)
    )
}

/// A call with its action worked out. If that is `Action::Plan`, see [`plan_change`].
pub fn call(id: impl Into<String>, name: impl Into<String>, input: Json) -> ToolCall {
    let name = name.into();
    ToolCall {
        id: id.into(),
        key: None,
        action: action(&name, &input).unwrap_or_default(),
        name,
        input,
    }
}

/// A call of a tool that does what others call `usual`.
pub fn call_like(id: &str, name: &str, usual: &str, input: Json) -> ToolCall {
    ToolCall {
        name: name.to_owned(),
        ..call(id, usual, input)
    }
}

fn action(name: &str, input: &Json) -> Option<Action> {
    let family = family(name)?;
    let arguments = Fields::of(input.as_str());
    // A tool with one argument may be given it bare.
    let text = |keys| arguments.any(keys).string().or_else(|| input.parse());
    let edit = |ops: Vec<FileOp>| {
        let path = arguments.any(PATH).text()?;
        let changes = ops.into_iter().map(|op| FileChange::new(&*path, op));
        Some(Action::Edit {
            changes: changes.collect(),
        })
    };
    match family {
        Family::Read => text(PATH).map(|path| Action::Read { path }),
        Family::Search => Some(Action::Search {
            query: text(QUERY).unwrap_or_default(),
        }),
        Family::Write => edit(vec![write(&arguments)]),
        Family::Replace => edit(edits(&arguments)),
        Family::Patch => Some(Action::Edit {
            changes: patch::parse_codex(&text(&["input", "patch", "patchText"])?)
                .unwrap_or_default(),
        }),
        Family::Delete => edit(vec![FileOp::Delete]),
        Family::Rewrite => edit(vec![not_spelled_out()]),
        Family::Editor => match arguments.get("command").text()?.as_ref() {
            "view" => text(PATH).map(|path| Action::Read { path }),
            "create" => edit(vec![write(&arguments)]),
            "str_replace" => edit(edits(&arguments)),
            _ => edit(vec![not_spelled_out()]),
        },
        Family::Shell => Some(Action::Shell {
            command: command_line(arguments.any(COMMAND)).or_else(|| input.parse())?,
            cwd: arguments.any(FOLDER).string(),
        }),
        Family::Fetch => Some(Action::Fetch {
            target: text(TARGET).unwrap_or_default(),
        }),
        Family::PlanList | Family::PlanItem => Some(Action::Plan),
        Family::Delegate => Some(Action::Delegate {
            task: text(TASK).unwrap_or_default(),
        }),
    }
}

fn not_spelled_out() -> FileOp {
    FileOp::Unknown {
        reason: "the call's arguments do not give the change".to_owned(),
    }
}

fn write(arguments: &Fields<'_>) -> FileOp {
    match arguments.any(CONTENT).string() {
        Some(text) if arguments.get("append").is_true() => FileOp::Append { text },
        Some(content) => FileOp::Write {
            content,
            created: false,
        },
        None => not_spelled_out(),
    }
}

/// An edit tool takes a list of `edits`, or the fields of one.
fn edits(arguments: &Fields<'_>) -> Vec<FileOp> {
    let listed = replacements(arguments.get("edits"));
    if listed.is_empty() {
        vec![replacement(arguments)]
    } else {
        listed
    }
}

/// A list of edits, each an old and a new text.
pub fn replacements(list: Raw<'_>) -> Vec<FileOp> {
    let edits = list.items().into_iter();
    edits.map(|edit| replacement(&edit.fields())).collect()
}

fn replacement(edit: &Fields<'_>) -> FileOp {
    let several = edit.get("expected_replacements").count() > Some(1);
    match (edit.any(OLD).string(), edit.any(NEW).string()) {
        (Some(old), Some(new)) => replace(old, new, several || edit.any(ALL).is_true()),
        _ => not_spelled_out(),
    }
}

pub fn replace(old: String, new: String, all: bool) -> FileOp {
    // Replacing nothing is how these tools create a file.
    if old.is_empty() {
        FileOp::Write {
            content: new,
            created: false,
        }
    } else {
        FileOp::Replace { old, new, all }
    }
}

/// A command given as a line or as an argument vector, as a line. `bash -lc SCRIPT` is its script.
pub fn command_line(command: Raw<'_>) -> Option<String> {
    if let Some(line) = command.string() {
        return Some(line);
    }
    let words: Vec<String> = command.parse()?;
    Some(match words.as_slice() {
        [shell, flag, script] if runs_script(shell, flag) => script.clone(),
        _ => {
            let quoted: Vec<_> = words.iter().map(|word| shell_quote(word)).collect();
            quoted.join(" ")
        }
    })
}

fn runs_script(program: &str, flag: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program);
    let shells = ["sh", "bash", "zsh", "dash", "pwsh", "powershell"];
    shells.contains(&name.trim_end_matches(".exe")) && ["-c", "-lc", "-Command"].contains(&flag)
}

/// What a call does to the plan, where its arguments alone say.
pub fn plan_change(call: &ToolCall) -> Option<PlanChange> {
    if call.action != Action::Plan {
        return None;
    }
    let arguments = Fields::of(call.input.as_str());
    if family(&call.name)? == Family::PlanList {
        return plan_items(arguments.any(&["todos", "plan"])).map(PlanChange::Replace);
    }
    let text = arguments.get("subject").string();
    let status = arguments.get("status").text();
    let id = arguments.get("taskId").id()?;
    (text.is_some() || status.is_some()).then(|| PlanChange::Set {
        id,
        text,
        status: status.as_deref().map(PlanStatus::parse),
    })
}

/// The items of a plan, under any agent's keys. `None` unless it is an array.
pub fn plan_items(list: Raw<'_>) -> Option<Vec<PlanItem>> {
    let item = |item: Fields<'_>| {
        let text = item.any(&["content", "step", "text", "subject", "description", "title"]);
        let status = match item.get("status").text() {
            Some(status) => PlanStatus::parse(&status),
            None if item.any(&["done", "completed"]).is_true() => PlanStatus::Completed,
            None => PlanStatus::Pending,
        };
        text.string().map(|text| PlanItem { text, status })
    };
    let items: Vec<Fields<'_>> = list.parse()?;
    Some(items.into_iter().filter_map(item).collect())
}

/// Whether a failed call's output says that the user, a rule or a hook did not let it run.
pub fn is_refusal(output: &str) -> bool {
    const LEADS: &[&str] = &[
        "The user doesn't want to",
        "The user rejected permission",
        "The user has specified a rule",
        "Claude requested permissions to",
        "Permission to use ",
        "Permission for this ",
        "This command requires approval",
        "PreToolUse:",
        "Hook PreToolUse:",
        "Execution stopped by PreToolUse hook",
        "Blocked by hook",
        "Command blocked by PreToolUse hook",
        "Tool call blocked by PreToolUse hook",
        "Tool execution blocked",
        "Tool execution denied by policy",
    ];
    let words = output.trim_start_matches("<tool_use_error>");
    let words = words.trim_start_matches("Error: ");
    let after_tool = words.split_once(' ').unwrap_or_default().1;
    LEADS.iter().any(|lead| words.starts_with(lead))
        || after_tool.starts_with("operation blocked by hook")
}

/// A tool's name with its MCP server's, where that is given apart. An agent's own namespaces say nothing.
pub fn full_name(namespace: Option<&str>, name: &str) -> String {
    match namespace.filter(|it| it.starts_with("mcp__") && !name.starts_with("mcp__")) {
        Some(server) if server.ends_with('_') || name.starts_with('_') => format!("{server}{name}"),
        Some(server) => format!("{server}__{name}"),
        None => name.to_owned(),
    }
}

/// The exit code that a harness states on a line of its own, among the first or last of a command's output.
pub fn exit_code(output: &str) -> Option<i64> {
    const LEADS: &[&str] = &[
        "Exit code: ",
        "Exit code ",
        "Exit Code: ",
        "exit code ",
        "Process exited with code ",
        "Command exited with code ",
        "Exited with code ",
    ];
    let stated = |line: &str| {
        let line = line.strip_prefix("Error: ").unwrap_or(line);
        let code = LEADS.iter().find_map(|lead| line.strip_prefix(lead))?;
        code.trim_end().parse().ok()
    };
    let (first, last) = (output.lines().take(4), output.lines().rev().take(5));
    first.chain(last).find_map(stated)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn action_of(name: &str, input: Value) -> Action {
        call("1", name, Json::of(&input)).action
    }

    #[test]
    fn every_agents_edit_is_the_same_change() {
        let op = FileOp::Replace {
            old: "a".into(),
            new: "b".into(),
            all: false,
        };
        let changes = vec![FileChange::new("f", op)];
        for (name, input) in [
            (
                "Edit",
                json!({"file_path": "f", "old_string": "a", "new_string": "b"}),
            ),
            (
                "edit",
                json!({"filePath": "f", "oldString": "a", "newString": "b"}),
            ),
            (
                "edit",
                json!({"path": "f", "edits": [{"oldText": "a", "newText": "b"}]}),
            ),
            (
                "str_replace_editor",
                json!({"command": "str_replace", "path": "f", "old_str": "a", "new_str": "b"}),
            ),
        ] {
            let changes = changes.clone();
            assert_eq!(action_of(name, input), Action::Edit { changes }, "{name}");
        }
    }

    #[test]
    fn an_argument_vector_becomes_a_line() {
        for (argv, line) in [
            (json!(["/bin/bash", "-lc", "a | b"]), "a | b"),
            (json!(["grep", "a b", "f"]), "grep 'a b' f"),
        ] {
            let (command, cwd) = (line.to_owned(), None);
            let action = action_of("shell", json!({ "command": argv }));
            assert_eq!(action, Action::Shell { command, cwd });
        }
    }

    #[test]
    fn a_known_name_with_other_arguments_is_another_tool() {
        assert_eq!(action_of("write", json!({"topic": "tea"})), Action::Other);
        assert_eq!(action_of("read", json!({"sensor": 4})), Action::Other);
    }

    #[test]
    fn plans_are_read_from_arguments() {
        let input = json!({"plan": [{"step": "Fix", "status": "in_progress"}]});
        let item = PlanItem {
            text: "Fix".into(),
            status: PlanStatus::InProgress,
        };
        let change = plan_change(&call("1", "update_plan", Json::of(&input)));
        assert_eq!(change, Some(PlanChange::Replace(vec![item])));
        let look = call("2", "TaskGet", Json::of(&json!({"taskId": "1"})));
        assert_eq!(plan_change(&look), None);
    }

    #[test]
    fn a_hook_refuses_only_before_the_call() {
        assert!(is_refusal("PreToolUse:Bash hook error: [guard.sh]: no"));
        assert!(is_refusal("Edit operation blocked by hook:\n- no"));
        assert!(!is_refusal("PostToolUse:Edit hook error: lint"));
        assert!(!is_refusal("Exit code 1\nPreToolUse:Bash"));
    }

    #[test]
    fn an_exit_code_needs_a_line_of_its_own() {
        assert_eq!(exit_code("Exit code 2\nboom"), Some(2));
        assert_eq!(
            exit_code("1\n2\n3\n4\n5\nCommand exited with code -1"),
            Some(-1)
        );
        assert_eq!(exit_code("it said Exit code 2"), None);
    }
}
