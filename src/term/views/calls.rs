//! What a model call was sent, and what changed in that.

use super::{Extent, diff, indented, text};
use crate::analysis::calls::{CallDetail, CallRow, FailedDetail, RequestChanges, Share};
use crate::analysis::cost::CacheMiss;
use crate::model::{Evidence, Message, MissCause, Part, Request, ToolSpec};
use crate::term::styled::{Line, Tone};
use crate::text::{human, one_line, plural};

fn extent(is_full: bool, lines: usize) -> Extent {
    if is_full {
        Extent::All
    } else {
        Extent::First(lines)
    }
}

fn inset(lines: Vec<Line>) -> Vec<Line> {
    indented(&Line::of(Tone::Plain, "  "), lines)
}

fn basis(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Exact => "exact: the request was recorded",
        Evidence::Correlated => "correlated: the request was recorded in part",
        Evidence::Inferred => "inferred: rebuilt from the transcript",
    }
}

/// The cache misses among these calls, and what they add up to.
pub fn misses(rows: &[CallRow]) -> Vec<Line> {
    let misses = Vec::from_iter(
        rows.iter()
            .filter_map(|row| Some((row, row.cache_miss.as_ref()?))),
    );
    if misses.is_empty() {
        return Vec::new();
    }
    let tokens = misses
        .iter()
        .fold(0, |sum, (_, miss)| miss.tokens.saturating_add(sum));
    let cost = misses.iter().map(|(_, miss)| miss.cost).sum();
    let title = format!(
        "{} missed the cache: {}",
        plural(misses.len(), "call"),
        loss(tokens, cost)
    );
    let line = |(row, it): &(&CallRow, &CacheMiss)| {
        Line::of(Tone::Plain, format!("  call {} at ", row.number))
            .and(Tone::Seq, format!("seq {}: ", row.seq))
            .margin()
            .and(Tone::Plain, miss(it))
    };
    let heading = [Line::default(), Line::of(Tone::Strong, title)];
    heading.into_iter().chain(misses.iter().map(line)).collect()
}

fn loss(tokens: u64, cost: Option<f64>) -> String {
    let lost = cost.map(|cost| format!(", {} lost", human::dollars(cost)));
    format!(
        "{} tokens{}",
        human::count(tokens),
        lost.unwrap_or_default()
    )
}

fn miss(miss: &CacheMiss) -> String {
    let loss = loss(miss.tokens, miss.cost);
    let cause = match miss.cause {
        MissCause::Expired => "the cache expired",
        MissCause::SystemChanged => "the system prompt changed",
        MissCause::ToolsChanged => "the tools changed",
        MissCause::MessagesChanged => "earlier messages changed",
        MissCause::ModelChanged => "the model changed",
        MissCause::Compaction => "after a compaction",
        MissCause::Unknown => return format!("{loss}; cause unknown"),
    };
    format!("{loss}; {cause} ({})", miss.evidence.name())
}

pub fn detail(call: &CallDetail, is_full: bool) -> Vec<Line> {
    let (row, request) = (&call.row, &call.request);
    let window = call.window_share.zip(call.context_window).map_or_else(
        || "; the size of the window is not recorded".to_owned(),
        |(share, size)| {
            format!(
                ", {:.1}% of a window of {}",
                share * 100.0,
                human::exact(size)
            )
        },
    );
    let mut lines = vec![
        field(
            "Call",
            Some(format!("{} at {}", row.number, row.scope.place(row.seq))),
        ),
        field("Model", row.model.clone()),
        field("Evidence", Some(basis(request.evidence).to_owned())),
        field("Usage", row.tokens.map(human::usage)),
        field("Cost", row.cost.map(human::dollars)),
        field(
            "Context",
            row.context.map(|size| {
                format!(
                    "{}{} tokens{window}",
                    if row.estimated { "about " } else { "" },
                    human::exact(size)
                )
            }),
        ),
    ];
    lines.extend(
        row.cache_miss
            .iter()
            .map(|it| field("Cache", Some(format!("missed {}", miss(it))))),
    );
    lines.extend(sent(
        request,
        &call.composition,
        call.inactive_tools.as_deref(),
        is_full,
    ));
    let reason = row
        .stop_reason
        .as_ref()
        .map(|reason| format!(" ({reason})"))
        .unwrap_or_default();
    lines.extend(section(
        format!("Response{reason}"),
        Some(
            call.response
                .iter()
                .flat_map(|it| part(it, extent(is_full, 20)))
                .collect(),
        ),
    ));
    lines
}

pub fn failure(failure: &FailedDetail, is_full: bool) -> Vec<Line> {
    let (row, request) = (&failure.row, &failure.request);
    let mut lines = vec![
        field(
            "Request",
            Some(format!(
                "{} at {}, which failed",
                row.number,
                row.scope.place(row.seq)
            )),
        ),
        field("Error", Some(row.message.clone())),
        field("Status", row.status.map(|status| status.to_string())),
        field("Evidence", Some(basis(request.evidence).to_owned())),
    ];
    lines.extend(sent(request, &failure.composition, None, is_full));
    lines
}

fn field(name: &str, value: Option<String>) -> Line {
    let start = Line::of(Tone::Strong, format!("{name:10}")).margin();
    match value {
        Some(value) => start.and(Tone::Plain, value),
        None => start.and(Tone::Dim, human::NOT_RECORDED),
    }
}

fn section(title: String, body: Option<Vec<Line>>) -> Vec<Line> {
    let body = body.unwrap_or_else(|| vec![Line::of(Tone::Dim, human::NOT_RECORDED)]);
    [
        vec![Line::default(), Line::of(Tone::Strong, title)],
        inset(body),
    ]
    .concat()
}

fn sent(
    request: &Request,
    composition: &[Share],
    inactive: Option<&[ToolSpec]>,
    is_full: bool,
) -> Vec<Line> {
    let mut lines = Vec::new();
    lines.extend(
        (!request.missing.is_empty()).then(|| field("Missing", Some(request.missing.join("; ")))),
    );
    let mut section = |title, body| lines.extend(section(title, body));
    let shares = composition.iter().map(|part| {
        Line::of(Tone::Accent, human::bar(part.share, 10))
            .and(
                Tone::Plain,
                format!(
                    " {:3.0}% {:>8}  {}",
                    part.share * 100.0,
                    human::bytes(part.bytes as u64),
                    part.what
                ),
            )
            .and(Tone::Dim, format!(" ({})", part.count))
    });
    section("What fills it, in bytes".to_owned(), Some(shares.collect()));
    section(
        "System prompt".to_owned(),
        request
            .system
            .as_ref()
            .map(|system| text(Tone::Plain, system, extent(is_full, 8))),
    );
    section(
        "Tools".to_owned(),
        request
            .tools
            .as_ref()
            .map(|offered| tools(offered, is_full)),
    );
    if let Some(inactive) = inactive.filter(|tools| !tools.is_empty()) {
        section(
            "Tools not offered".to_owned(),
            Some(tools(inactive, is_full)),
        );
    }
    let messages = request
        .messages
        .iter()
        .flat_map(|it| message(it, extent(is_full, 4)));
    section(
        plural(request.messages.len(), "message"),
        Some(messages.collect()),
    );
    lines
}

fn tools(tools: &[ToolSpec], is_full: bool) -> Vec<Line> {
    if !is_full {
        return vec![Line::of(
            Tone::Plain,
            Vec::from_iter(tools.iter().map(|tool| tool.name.as_str())).join(", "),
        )];
    }
    let lines = |tool: &ToolSpec| {
        let schema = tool
            .parameters
            .as_ref()
            .map(|schema| Line::of(Tone::Dim, schema.as_str()));
        let mut body = text(
            Tone::Plain,
            tool.description.as_deref().unwrap_or_default(),
            Extent::All,
        );
        body.extend(schema);
        std::iter::once(Line::of(Tone::Accent, &tool.name)).chain(inset(body))
    };
    tools.iter().flat_map(lines).collect()
}

fn message_title(message: &Message) -> Line {
    Line::of(Tone::Accent, message.role.name())
        .and(
            Tone::Seq,
            message
                .seq
                .map(|seq| format!(" seq {seq}"))
                .unwrap_or_default(),
        )
        .and(
            Tone::Dim,
            message
                .evidence
                .map(|evidence| format!(" ({})", evidence.name()))
                .unwrap_or_default(),
        )
}

fn message(message: &Message, extent: Extent) -> Vec<Line> {
    let body = message
        .parts
        .iter()
        .flat_map(|it| part(it, extent))
        .collect();
    std::iter::once(message_title(message))
        .chain(inset(body))
        .collect()
}

fn part(part: &Part, extent: Extent) -> Vec<Line> {
    match part {
        Part::Text { text: said } => text(Tone::Plain, said, extent),
        Part::Reasoning { text: said } => indented(
            &Line::of(Tone::Dim, "(reasoning) "),
            text(Tone::Dim, said, extent),
        ),
        Part::Image(image) => vec![Line::of(
            Tone::Dim,
            format!("({})", image.media_type.as_deref().unwrap_or("image")),
        )],
        Part::ToolCall { name, input, .. } => indented(
            &Line::of(Tone::Strong, format!("{name} ")),
            text(Tone::Plain, &input.to_value().to_string(), extent),
        ),
        Part::ToolResult { output, .. } => super::output(output, extent),
        Part::Other { value } => text(Tone::Dim, value.as_str(), extent),
    }
}

/// A message on one line.
fn gist(message: &Message) -> String {
    let words = |part: &Part| match part {
        Part::Text { text } | Part::ToolResult { output: text, .. } => {
            Some(one_line(text, 80)).filter(|it| !it.is_empty())
        }
        Part::ToolCall { name, .. } => Some(format!("calls {name}")),
        Part::Image(_) => Some("an image".to_owned()),
        Part::Reasoning { .. } | Part::Other { .. } => None,
    };
    one_line(
        &Vec::from_iter(message.parts.iter().filter_map(words)).join("; "),
        100,
    )
}

pub fn changes(changes: &RequestChanges, is_full: bool) -> Vec<Line> {
    let mut body = Vec::new();
    let tools = [
        (Tone::Good, "+ tools: ", &changes.tools_added),
        (Tone::Bad, "- tools: ", &changes.tools_removed),
        (Tone::Accent, "~ tools: ", &changes.tools_changed),
    ];
    for (tone, sign, names) in tools {
        let names = names.as_ref().filter(|names| !names.is_empty());
        body.extend(names.map(|names| {
            Line::of(tone, sign)
                .margin()
                .and(Tone::Plain, names.join(", "))
        }));
    }
    if let Some(system) = changes
        .system
        .as_ref()
        .filter(|system| !system.hunks.is_empty())
    {
        body.push(Line::of(Tone::Accent, "~ system prompt"));
        body.extend(inset(diff(
            system,
            extent(is_full, if changes.number == 1 { 4 } else { 40 }),
        )));
    }
    for (tone, sign, messages) in [
        (Tone::Bad, "- ", &changes.messages_dropped),
        (Tone::Good, "+ ", &changes.messages_added),
    ] {
        let brief =
            |it: &Message| vec![message_title(it).and(Tone::Plain, format!(": {}", gist(it)))];
        let lines = messages.iter().flat_map(|it| {
            if is_full {
                message(it, Extent::All)
            } else {
                brief(it)
            }
        });
        body.extend(indented(
            &Line::of(tone, sign),
            extent(is_full, 20).apply(lines.collect()),
        ));
    }
    if body.is_empty() {
        body.push(Line::of(Tone::Dim, "nothing differs"));
    }
    let title = Line::of(Tone::Strong, format!("Call {} ", changes.number))
        .and(Tone::Seq, changes.scope.place(changes.seq))
        .and(Tone::Dim, format!(" ({})", basis(changes.evidence)));
    std::iter::once(title).chain(inset(body)).collect()
}
