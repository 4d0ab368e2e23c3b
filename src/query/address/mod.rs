//! The questions that take an address: space, entity, scope, seq and path.

mod contents;
mod diff;
mod history;
mod overlay;
mod provenance;
mod value_at;

use anyhow::Result;

pub use self::contents::{Contents, Held, ScopeRow};
pub use self::diff::{Diff, Difference, SpaceDiff};
pub use self::history::{History, Revisions};
pub use self::overlay::{Overlaid, Overlay};
pub use self::provenance::{Origin, Step, Traced};
pub use self::value_at::{Found, ValueAt, Valued};
use super::Library;
use crate::space::{Address, Space};
use crate::text::{listed, near_matches};

/// Names the other scopes that hold the entity, and for one that was not found, what was perhaps meant.
fn advise(library: &Library, space: &Space, address: &Address, was_found: bool) -> Result<()> {
    let Address { entity, scope } = address;
    let scopes = space.scopes_of(entity)?;
    let others = Vec::from_iter(scopes.iter().filter(|other| *other != scope).cloned());
    if !others.is_empty() {
        let relation = if scopes.contains(scope) {
            "also".to_owned()
        } else {
            format!("not in the scope `{scope}`, but")
        };
        library.hint(format!(
            "{entity} is {relation} in {}; choose with --scope",
            listed(&others)
        ));
    }
    if scopes.is_empty() {
        hint_near_matches(library, space, entity)?;
    } else if !was_found && let Some(first) = space.seqs(address)?.first() {
        library.hint(format!(
            "{entity} has no value there; its revisions start at seq {first}, and `history` lists them"
        ));
    }
    Ok(())
}

fn hint_near_matches(library: &Library, space: &Space, entity: &str) -> Result<()> {
    let holdings = space.holdings(None)?;
    let ids = indexmap::IndexSet::<&str>::from_iter(holdings.iter().map(|held| &*held.id));
    library.hint(match &near_matches(entity, ids.into_iter())[..] {
        [] => format!("there is no {entity}; `agentdbg list SPACE` lists the entities"),
        near => format!("there is no {entity}; did you mean {}?", listed(near)),
    });
    Ok(())
}
