//! `history --match`: where and when an entity had a value.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::Args;
use crate::cli::args::Limit;
use crate::cli::args::address;
use crate::cli::{App, Exit};
use crate::fabric::links::{Match, Matcher, Reach};
use crate::fabric::{self, Finder, LATEST};
use crate::ingest;
use crate::space::{Address, Space, json, resolve};
use crate::term::Ui;
use crate::term::table::{Cell, Column, Table};
use crate::text::plural;

pub fn run(
    app: &mut App,
    space: &Space,
    address: &Address,
    file: &Path,
    args: &Args,
    limit: Limit,
) -> Result<Exit> {
    let cannot_read = || {
        format!(
            "cannot read the value in {}",
            resolve::shown(&file.to_string_lossy())
        )
    };
    let (text, _) = ingest::read_text(file).with_context(cannot_read)?;
    let scopes = if args.all_scopes {
        space.scopes_of(&address.entity)?
    } else {
        vec![address.scope.clone()]
    };
    let addresses = scopes.into_iter().map(|scope| Address {
        scope,
        ..address.clone()
    });
    let mut matches = Vec::new();
    if let Space::Fabric { file, branch } = space {
        let wanted = fabric::Value::parse(&text).with_context(cannot_read)?;
        let reach = Reach::new(file, branch, LATEST).with_finder(Finder::from_environment());
        let mut matcher = Matcher::new(reach, &wanted, args.follow_links);
        for address in addresses {
            matches.extend(matcher.matches(address.in_fabric(branch), &args.path.selection())?);
        }
        if let Some(first) = matcher.unreadable.first() {
            let count = plural(matcher.unreadable.len(), "revision");
            app.ui.warn(format_args!(
                "{count} could not be read, so matched nothing; the first: {first:#}"
            ));
        }
        if let Some((id, path)) = matcher.first_miss.filter(|_| matches.is_empty()) {
            let path = serde_json::to_string(&path)?;
            app.ui.hint(format_args!(
                "the linked entity {id} never held the part at {path}"
            ));
        }
    } else {
        let wanted: Value = serde_json::from_str(&text).with_context(cannot_read)?;
        for address in addresses {
            matches.extend(plain_matches(
                space,
                &address,
                &args.path.segments(),
                &wanted,
            )?);
        }
    }
    let found = !matches.is_empty();
    limit.apply(&mut matches, "matches", &mut app.ui);
    app.report(&matches, |ui, matches| print(ui, matches))?;
    if !found {
        app.ui.hint(format_args!(
            "no revision of {} has that value",
            address.entity
        ));
        if !args.all_scopes {
            address::advise(app, space, address, true)?;
        }
    }
    Ok(Exit::no_if(!found))
}

fn plain_matches(
    space: &Space,
    address: &Address,
    path: &[String],
    wanted: &Value,
) -> Result<Vec<Match>> {
    let seqs = space.seqs(address)?;
    let mut matches = Vec::new();
    for (index, &seq) in seqs.iter().enumerate() {
        let reading = space.read(address, Some(seq))?;
        if reading.is_some_and(|reading| json::select(&reading.value, path) == Some(wanted)) {
            matches.push(Match {
                scope: address.scope.clone(),
                seq: seq.try_into()?,
                until_seq: seqs
                    .get(index + 1)
                    .map(|&next| next.try_into())
                    .transpose()?,
                links: Vec::new(),
            });
        }
    }
    Ok(matches)
}

fn print(ui: &mut Ui, matches: &[Match]) {
    let mut table = Table::new([
        Column::text("SEQ"),
        Column::text("UNTIL"),
        Column::text("SCOPE"),
        Column::text("LINKED ENTITY"),
    ]);
    for found in matches {
        let until = found.until_seq.map_or_else(|| Cell::dim("now"), Cell::of);
        table.row([
            Cell::of(found.seq),
            until,
            Cell::of(&found.scope),
            Cell::of(""),
        ]);
        for link in &found.links {
            let seqs = Vec::from_iter(link.seqs.iter().map(ToString::to_string));
            let path = Vec::from_iter(link.path.iter().map(ToString::to_string)).join("/");
            let space = link
                .space
                .as_ref()
                .map(|space| format!(" in {space}"))
                .unwrap_or_default();
            table.row([
                Cell::of(address::listed(&seqs)),
                Cell::of(""),
                Cell::of(&link.scope),
                Cell::of(format_args!("{}{space} at {path}", link.id)),
            ]);
        }
    }
    table.print(ui);
}
