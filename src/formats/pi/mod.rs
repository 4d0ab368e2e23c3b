//! Pi's session files, its JSON event stream, and the same events as an extension records them.

mod agent_loop;
mod conversation;
mod entry;
mod events;
mod openclaw;
mod outcome;
mod prompt;
mod session;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use super::fields::Fields;
use super::{Environment, Format, Shape, Writing};

const AGENT: &str = "pi";

pub const FORMATS: &[Format] = &[
    openclaw::FORMAT,
    Format {
        homes: sessions,
        ..Format::new::<session::Session>("pi", AGENT, Writing::Native, session::identify)
    },
    Format::new::<events::Events>("pi-stream", AGENT, Writing::PerProcess, events::identify),
    Format {
        shape: Shape::LogOrDocument(agent_loop::ungroup),
        homes: |environment| {
            // The extension that saves these does not follow Pi's variables.
            let usual = environment.home.join(".pi/agent");
            vec![usual.join("agent-loop-debugger/traces")]
        },
        ..Format::new::<agent_loop::AgentLoop>(
            "agent-loop",
            AGENT,
            Writing::PerProcess,
            agent_loop::identify,
        )
    },
];

fn sessions(environment: &Environment<'_>) -> Vec<PathBuf> {
    let expanded = |path: PathBuf| match path.strip_prefix("~") {
        Ok(rest) => environment.home.join(rest),
        Err(_) => path,
    };
    let folder = |variable| (environment.variable)(variable).map(expanded);
    let agent = folder("PI_CODING_AGENT_DIR").unwrap_or_else(|| environment.home.join(".pi/agent"));
    let usual = folder("PI_CODING_AGENT_SESSION_DIR").unwrap_or_else(|| agent.join("sessions"));
    let settings = (environment.text_of)(&agent.join("settings.json")).unwrap_or_default();
    let set = Fields::of(&settings).get("sessionDir").string();
    // A relative one lies in each project, wherever those are.
    let set = set
        .map(|it| expanded(it.into()))
        .filter(|it| it.is_absolute());
    std::iter::once(usual).chain(set).collect()
}
