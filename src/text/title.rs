//! What a run is called, from its prompts.

use super::one_line;

/// A prompt on one line, without the words that an agent's own interface put before the request.
pub fn of_prompt(prompt: &str, max: usize) -> String {
    let prompt = prompt.trim_start();
    match (plan_heading(prompt), skill_call(prompt)) {
        (Some(heading), _) => one_line(heading, max),
        (_, Some((skill, request))) => one_line(&format!("/{skill} {request}"), max),
        _ => one_line(prompt, max),
    }
}

/// Whether a title is a slash command or a greeting. Those ask for nothing, unless the agent sets to work on them.
pub fn is_opener(title: &str) -> bool {
    const GREETINGS: [&str; 7] = [
        "hi",
        "hey",
        "hello",
        "hi there",
        "yo",
        "good morning",
        "ping",
    ];
    let first = title.split(' ').next().unwrap_or_default();
    let is_command = (first.strip_prefix('/')).is_some_and(|name| !name.contains(['/', '.']));
    let words = title.trim_end_matches(['!', '.', '?', ' ']);
    is_command || GREETINGS.iter().any(|it| it.eq_ignore_ascii_case(words))
}

/// On leaving plan mode, an agent is prompted with a fixed sentence and then the plan.
fn plan_heading(prompt: &str) -> Option<&str> {
    const LEADS: [&str; 4] = [
        "implement the following plan:",
        "implement this plan:",
        "please implement this plan:",
        "please implement the following plan:",
    ];
    const SAYS_NOTHING: [&str; 7] = [
        "",
        "plan",
        "implementation plan",
        "context",
        "summary",
        "overview",
        "goal",
    ];
    let plan = LEADS.iter().find_map(|lead| after(prompt, lead))?;
    let lines = plan
        .lines()
        .map(|line| line.trim_matches(['#', '*', '-', ' ', '\t']));
    let mut headings = lines.map(|line| {
        let named = |label| after(line, label)?.trim_start().strip_prefix(':');
        ["plan", "implementation plan"]
            .into_iter()
            .find_map(named)
            .unwrap_or(line)
    });
    headings.find(|line| {
        !SAYS_NOTHING
            .iter()
            .any(|it| it.eq_ignore_ascii_case(line.trim()))
    })
}

/// The name of a skill whose whole text was put into the prompt, and what the user wrote after it.
fn skill_call(prompt: &str) -> Option<(&str, &str)> {
    let (name, rest) = prompt.strip_prefix("<skill name=\"")?.split_once('"')?;
    Some((name, rest.rsplit_once("</skill>")?.1.trim()))
}

fn after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(start.len())?;
    head.eq_ignore_ascii_case(start).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_the_request_itself() {
        for (prompt, title) in [
            (
                "Implement the following plan:\n\n# Plan: Cache the cart\n\n## Context",
                "Cache the cart",
            ),
            (
                "PLEASE IMPLEMENT THIS PLAN:\r\n# Plan\r\n## Summary\r\nDrop `v1`.\r\n",
                "Drop `v1`.",
            ),
            (
                "Implement the following plan: # Planets page",
                "Planets page",
            ),
            (
                "Implement the following plan:",
                "Implement the following plan:",
            ),
            (
                "<skill name=\"tidy\" location=\"/s\">\nBe tidy.\n</skill>\n\nthe cart",
                "/tidy the cart",
            ),
            ("<skill name=\"tidy\">Be tidy.</skill>", "/tidy"),
            ("Écris\n un plan", "Écris un plan"),
        ] {
            assert_eq!(of_prompt(prompt, 80), title);
        }
    }

    #[test]
    fn a_path_is_no_command() {
        assert_eq!(
            [
                "/model opus",
                "Hello!",
                "/etc/hosts is wrong",
                "hello world in C"
            ]
            .map(is_opener),
            [true, true, false, false]
        );
    }
}
