//! The turns in their order, with as many of the dullest folded as the room demands.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::parts::heading;
use super::{Item, Part, Widths};
use crate::analysis::summary::{Recap, Turn};
use crate::term::styled::{Line, Tone};
use crate::text::{one_line, plural};

const MAX_LINES_OF_THE_REPLY: usize = 3;
/// Of each request in a fold.
const GLIMPSE_CHARS: usize = 32;

pub(super) fn part(recap: &Recap, widths: Widths) -> Part<'_> {
    let turns = &recap.turns;
    let last_words = turns.last().and_then(|turn| {
        let reply = one_line(turn.reply.as_ref()?, widths.text * MAX_LINES_OF_THE_REPLY);
        let text = Line::of(Tone::Accent, "Last reply: ").and(Tone::Plain, reply);
        Some(Item::new(&turn.scope, turn.reply_seq?, text).up_to(MAX_LINES_OF_THE_REPLY, widths))
    });
    let wanted = stretches(turns, usize::MAX).len() + last_words.as_ref().map_or(0, |it| it.height);
    let fill = move |lines: usize| {
        let last_words = last_words.clone().filter(|_| lines > 1);
        let stretches = stretches(turns, lines - usize::from(last_words.is_some()));
        let height = lines.saturating_sub(stretches.len());
        let last_words =
            last_words.map(|item| item.up_to(height.min(MAX_LINES_OF_THE_REPLY), widths));
        let items = stretches
            .into_iter()
            .take(lines)
            .map(|stretch| match stretch {
                [only] => alone(only),
                several => folded(several),
            });
        let facts = format!("{}, with {}", turns.len(), recap.effort());
        (heading("Turns", facts), items.chain(last_words).collect())
    };
    Part {
        weight: 6,
        wanted,
        fill: Box::new(fill),
    }
}

/// At most so many stretches, each of which is one turn or a fold of several.
fn stretches(turns: &[Turn], lines: usize) -> Vec<&[Turn]> {
    let first_work = turns
        .iter()
        .position(|turn| turn.tool_calls > 0)
        .unwrap_or(0);
    let mut by_interest = Vec::from_iter(0..turns.len());
    // A short exchange in which nothing was done is folded with its like, even if there is room.
    by_interest.retain(|&at| at == first_work || at + 1 == turns.len() || !is_idle(&turns[at]));
    by_interest.sort_by_key(|&at| {
        let turn = &turns[at];
        let work = turn.files.len() * 5 + turn.tool_calls;
        Reverse((
            at == first_work,
            turn.problems > 0,
            at + 1 == turns.len(),
            work,
        ))
    });
    let mut edges = BTreeSet::from([0, turns.len()]);
    for at in by_interest {
        let more = [at, at + 1]
            .iter()
            .filter(|edge| !edges.contains(edge))
            .count();
        if edges.len() - 1 + more <= lines {
            edges.extend([at, at + 1]);
        }
    }
    edges
        .iter()
        .zip(edges.iter().skip(1))
        .map(|(&start, &end)| &turns[start..end])
        .collect()
}

fn is_idle(turn: &Turn) -> bool {
    turn.tool_calls == 0 && turn.problems == 0 && turn.request().chars().count() <= GLIMPSE_CHARS
}

fn alone(turn: &Turn) -> Item {
    let mark = Line::of(Tone::Bad, if turn.problems > 0 { "! " } else { "" });
    let ending = turn
        .ending()
        .map(|ending| format!("({ending}) "))
        .unwrap_or_default();
    let text = mark
        .and(Tone::Warn, ending)
        .and(Tone::Plain, turn.request());
    Item::new(&turn.scope, turn.seq, text).with(figures(std::slice::from_ref(turn)))
}

fn folded(turns: &[Turn]) -> Item {
    let glimpses = turns
        .iter()
        .take(8)
        .map(|turn| one_line(turn.request(), GLIMPSE_CHARS));
    let text = format!(
        "{}: {}",
        plural(turns.len(), "turn"),
        Vec::from_iter(glimpses).join(" · ")
    );
    let mark = Line::of(
        Tone::Bad,
        if turns.iter().any(|turn| turn.problems > 0) {
            "! "
        } else {
            ""
        },
    );
    Item::new(
        &turns[0].scope,
        turns[0].seq,
        mark.and(Tone::Dim, "⋯ ").and(Tone::Dim, text),
    )
    .with(figures(turns))
}

fn figures(turns: &[Turn]) -> Line {
    let files = match BTreeSet::from_iter(turns.iter().flat_map(|turn| &turn.files)).len() {
        0 => String::new(),
        1 => "1 file ".to_owned(),
        count => plural(count, "file"),
    };
    let sum = Turn {
        tokens: turns
            .iter()
            .filter_map(|turn| turn.tokens)
            .reduce(u64::saturating_add),
        cost: turns
            .iter()
            .filter_map(|turn| turn.cost)
            .reduce(|a, b| a + b),
        ..Turn::default()
    };
    Line::of(
        Tone::Dim,
        format!("{files:>8} {:>7}", sum.spending().unwrap_or_default()),
    )
}
