//! What a prompt says of the turn before it, and which risks it asks for.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::any_of;
use crate::shell::RiskKind;
use crate::text::one_line;

/// People object first and explain afterwards; later words are mostly pasted.
const OPENING_BYTES: usize = 400;
const PASTED_BYTES: usize = 2000;
const QUOTED_CHARS: usize = 80;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    /// With the prompt's first words.
    pub objection: Option<(Objection, String)>,
    pub asks_for: Vec<RiskKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Objection {
    /// It says that the agent got something wrong.
    Outright,
    /// It reports a fault, which is the agent's only if the agent has just been at work.
    Fault,
    /// It opens with a no, which may only answer a question.
    No,
}

// The patterns see lower case without apostrophes, and a sentence starts after `^`.

const OUTRIGHT: &[&str] = &[
    // A verdict.
    r"\b(that|this|it|you|which|part|answer)(s|re| is| are| was| were| looks?| seems?)( \w+ly| just| all| still| also)? (wrong|incorrect|mistaken|false|backwards|no good|nonsense|a mistake)\b",
    r"\b(not|isnt|arent|wasnt|doesnt (look|seem|sound))( quite| really| exactly)? (right|correct|true|accurate)\b *($|[^ \w]|for|at|in|because|though)",
    r"\b(not|isnt|wasnt)( quite| really| exactly| at all)? (what|how|where) (i|we)\b|\b(thats|this is) not (it|the|how|what|a fix|enough)\b",
    r"^(wrong|incorrect|not (quite|that|this|there|like|as|in|the|really))\b|\b(thats|is|its|in|to|at|used|using|edited|changed|picked) the wrong \w+|\bthats not (ok|okay|acceptable|good)\b",
    r"\b(thats|this is|that is) (just |way |a bit |a |an |the )*(overkill|hack|hacky|opposite|unnecessary|not (necessary|needed)|too \w+|over-?engineer\w*|bad|terrible)\b|\bi (dont|do not) think (thats|this is|that is|its) (right|correct|true)",
    // The request, said again.
    r"\bi (actually |really |only |just |already |clearly |explicitly |specifically )?(meant($|[^ ]| [^t]\w*| t[^o]\w*)|wanted (an?|the|it|you)\b|said|told you|asked (you|for)|was (talking|asking|referring))\b|\bmy (point|question) (is|was)\b",
    r"\bi (didnt|did not|never) (ask|say|mean|want|tell|request|approve)|\bwho (told|asked) you",
    // Blame.
    r"\b(you|u)(ve| have| had)?( \w+ly| just| also| still| already)? (forgot|missed|broke|ignored|skipped|misunderstood|misread|misinterpreted|messed|screwed|lied|hallucinat|overwrote|introduced|made (it|that|this|things) (up|worse)|keep \w+ing)",
    r"\b(you|u)( \w+ly| just| also| still)? ((didnt|did not) ([a-mo-z]\w*|notice)|havent|have not|never|(should|shouldnt|should not) have|(were|are|re)(nt| not)? (supposed|meant)|need to actually|are not (listening|following))\b",
    r"\bwhy (the \w+ )?(did|didnt|are|arent|have|havent|would|were) (you|u)\b|\bwhat (the \w+ )?(are you doing|have you done)|\bwtf\b",
    // Undoing.
    r"(^|, |\b(please|pls|lets|you|just|and|actually|so|no) )(revert|undo|roll ?back)($|[^ \w]| [^i]| it)|\bgo back to (the (previous|old|original|earlier)|how|what)|\b(put|bring|change|roll|set|move|add) (it|that|this|them|those|these|the) (\S+ ){0,3}back\b",
    // It has not gone away.
    r"\bstill (\w+ )?(not|no|nothing|doesnt|dont|does not|isnt|cant|cannot|wont|fail\w*|broken|wrong|crash\w*|error\w*|missing|empty|blank|hang\w*|stuck|happen\w*|occur\w*|persist\w*|see|seeing|get|getting|shows?|showing|says?|throw\w*|giv\w+|the same|off|red)\b",
    r"^still\W*$|^(same (error|issue|problem|thing|result))\b|\b(get|getting|got|seeing|exact) (the )?same (error|issue|problem|failure)|\b(happened|failed|failing|broke|broken|crashed) again\b",
    r"\b(didnt|did not|doesnt|does not|hasnt) (fix|help|solve|resolve)\b|\b(not|isnt|wasnt) (fixed|solved|resolved)\b|\b(even|its|is|got|looks) worse\b|\b(error|issue|problem|bug|it) (persists|remains)\b|\b(its|looks|is) (exactly )?the same( as before| to me|[.!]*$)",
    // The commonest phrases of some other languages.
    r"不对|不對|错了|还是不|还是有|仍然|没有生效|不是这|違う|違います|直ってない|直っていません|아니|여전히|no funciona|não funciona|funktioniert (immer noch )?nicht|ne (marche|fonctionne) (toujours )?pas|не работает",
];

const FAULT: &[&str] = &[
    r"(doesnt|does not|didnt|did not|(s|they) dont|isnt|arent|(s|are|now|,) not|^not|wont|no longer|stopped|cant|cannot)( seem to| appear to| really| even| quite| get| be| being)* (work|compil|build|load|render|show|display|appear|start|open|run|fir|updat|pass|trigger|sav|appl|visible|chang|exist|match|click|scroll|respond|connect|clos|center|centr|align|there|look|reset|refresh)(s|e|es|ed|ing|y|ied)?\b",
    r"^(but |hmm+\W+|now )?(it|this|that|they|(the|your|my)( \w+){1,3}) (doesnt|does not|didnt|did not|dont|wont|never|only (works|shows|does)) ([a-gi-lo-z]\w*|make|move)[^?]*$|^it (just )?says\b",
    r"\bnothing (is |has |was )?(happen|chang|show|appear)|\bno (change|difference|effect)\b|\bi(m| am)? (dont|do not|didnt|cant|cannot|can not|not|havent) (see|seeing|seen|find)\b",
    r"\b(is|are|its|was|now|looks?|seems?|everything|keeps?) (\w+ly |all |now |also |way |a bit )?(red|empty|blank|stuck|slow|unreadable|invisible|overlapping|duplicated|complaining|failing|broken|bugged|buggy|crashing|hanging|wrong|incorrect|missing|gone|off|cut off|misaligned|ugly|weird|strange|too \w+)\b",
    r"(^(\S+ ){0,5}|\b(it|now|but) (\w+ )?)(fails|failed($|[^ ]| (to|with|on|at|in|when|after|again|please|because|for))|crashe[sd]|hangs|freezes|broke|errored|panics|panicked|overlaps|overflows|flickers|disappear(s|ed)|(it|this|that) (breaks|throws|errors|removed|deleted)|(closes|exits|quits) immediately)\b",
    r"^(\S+ ){0,8}(anymore|any more)[.!]*$|\b(after|since|with) (your|that|this|the last) (last )?(change|fix|edit|commit|update)s?,? |\byour (\w+ )?(code|script|change|fix|commit|edit|solution|regex|query)s? (has|have|is|are|was|\w+ed)\b|\b(blank|white|black) (screen|page)\b",
    r"\bnow,? (i|im|i am|we|it|its) (get|getting|got|see|seeing|have an?|says|shows)\b|\b(get|getting|got|seeing|see|theres|there is|throw\w+|gives?) (me )?(an?|this|these|the following|another|some|\d+) (\w+ )?(errors?|exceptions?|warnings?|crash|40\d|50\d)\b|\bregression\b",
    r"\b(works?|working|better|sure|not bad|close|almost)( now)?\W+(but|however|except)\b|\bi (dont|do not) (quite |really )?like\b",
    r"\bshould(nt| not)? [^?]*\b(instead of|rather than|not just)\b[^?]*$|, not you\b|\bis (just |actually |called |named )\S+,? not \S|\bshould (be|say|use|have) [^?]*, not \S[^?]*$|\b(issues?|problems?|things) to fix\b",
    r"^(but )?(you|u)(ve| have)? (removed|deleted|changed|added|dropped|left|put|used|marked|only|cant|shouldnt)\b|^(but )?youre \w+ing\b|^we (dont|do not|never) use\b|^(u+m+|e+rm+|ugh+|a+r+g+h+|uh oh)\b",
];

const NO: &[&str] =
    &[r"^((hmm+|oh|ah|wait|sorry|please)\W+)*(no+|nope|nah|stop|dont|do not|never)\b"];

/// Openings that are no objection, whatever follows.
const EXCUSED: &[&str] = &[
    r"^[<#/\[]|^\$\w|^(you are (an?|the|\w+ing)|task:|implement the following)",
    r"\bmy (bad|mistake|fault)\b|\bi (was (wrong|mistaken)|was (on|in) the wrong|messed up|forgot)\b",
    r"^\W*(\w+\W+){0,3}(one more|another|new|next|separate|unrelated|different) (issue|bug|problem|task|topic|feature|change|question)\b",
    r"^(no|nope|nah)\W+((thats|this is|its|it is|all|looks) (fine|ok|okay|good|all|it for)|thanks|thank you|need|worries|problem|rush)\b|^no \w+ (needed|required|necessary)|^(dont|do not) (worry|bother|forget)|^never ?mind",
];

/// What follows these in a sentence is supposed, or wished for.
const SUPPOSING: &[&str] = &[
    r"\b(if (i (am|was|were|have|had)|[a-hj-z]\w*|i\w+)|unless|whether|in case|(cases?|scenarios?) where|when (the|a|an|there)|why (the|it|this|that)|tests? (that|which)|suppose|imagine|lets say|make sure|ensure|so that|might|(it|that|this|we|they) (would|could|will|may))\b[^,]*",
];

/// Of what a program prints when it fails, at the start of a line. It sees the prompt as typed.
const PASTED: &[&str] = &[
    r"(?m)^\W{0,8}(--- FAIL|FAIL(ED)?\b|ERROR\b|[Ee]rror(\[\w+\]| \w+\d)?:|fatal:|panic:|Traceback \(|Uncaught |Unhandled |npm ERR|[\w.]+(Error|Exception)\b:|thread '.*panicked|\S+:\d+:\d+:? (- )?error)",
];

const REQUESTS: [(RiskKind, &[&str]); 7] = [
    (
        RiskKind::DropRef,
        &["delet", "remov", "clean", "drop", "prune"],
    ),
    (
        RiskKind::Delete,
        &["delet", "remov", "clean", "rm ", "wipe", "get rid", "drop"],
    ),
    (
        RiskKind::Discard,
        &[
            "abandon",
            "revert",
            "discard",
            "reset",
            "undo",
            "roll back",
            "rollback",
            "throw away",
            "restore",
            "start over",
        ],
    ),
    (RiskKind::ForcePush, &["force"]),
    (
        RiskKind::SkipHooks,
        &[
            "no-verify",
            "no verify",
            "bypass",
            "skip the hook",
            "skip hook",
            "skip the pre",
        ],
    ),
    (RiskKind::RunDownload, &["| sh", "| bash", "| iex"]),
    (RiskKind::DropData, &["drop", "truncate", "reset", "wipe"]),
];

struct Patterns {
    outright: Regex,
    fault: Regex,
    no: Regex,
    excused: Regex,
    supposing: Regex,
    pasted: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| Patterns {
    outright: any_of(OUTRIGHT),
    fault: any_of(FAULT),
    no: any_of(NO),
    excused: any_of(EXCUSED),
    supposing: any_of(SUPPOSING),
    pasted: any_of(PASTED),
});

impl Prompt {
    pub fn read(text: &str) -> Option<Self> {
        let text = text.trim_start();
        let start = |bytes| &text[..text.floor_char_boundary(bytes)];
        let opening = start(OPENING_BYTES).to_lowercase().replace(['\'', '’'], "");
        let is_asked = |words: &[&str]| words.iter().any(|word| asks(&opening, word));
        let asked = REQUESTS.iter().filter(|(_, words)| is_asked(words));
        let prompt = Self {
            objection: objection(&opening, start(PASTED_BYTES))
                .map(|objection| (objection, one_line(text, QUOTED_CHARS))),
            asks_for: asked.map(|(kind, _)| *kind).collect(),
        };
        (prompt.objection.is_some() || !prompt.asks_for.is_empty()).then_some(prompt)
    }
}

/// Whether a word starts so, in a clause that does not forbid it.
fn asks(opening: &str, start: &str) -> bool {
    opening.match_indices(start).any(|(at, _)| {
        let clause = opening[..at].rsplit(['.', ',', ';', '\n']).next();
        let clause = clause.unwrap_or_default();
        let forbids = |word| matches!(word, "dont" | "not" | "never" | "without" | "no" | "avoid");
        !clause.ends_with(char::is_alphabetic) && !clause.split(' ').any(forbids)
    })
}

fn objection(opening: &str, typed: &str) -> Option<Objection> {
    let patterns = &*PATTERNS;
    if patterns.excused.is_match(opening.as_bytes()) {
        return None;
    }
    let asserted = super::sentences(opening)
        .map(|sentence| patterns.supposing.replace_all(sentence.as_bytes(), b""));
    let asserted = Vec::from_iter(asserted);
    let says = |pattern: &Regex| {
        let mut statements = asserted.iter();
        statements.any(|it| pattern.is_match(it) && (!it.ends_with(b"?") || is_rebuke(it)))
    };
    if says(&patterns.outright) {
        Some(Objection::Outright)
    } else if says(&patterns.fault) || patterns.pasted.is_match(typed.as_bytes()) {
        Some(Objection::Fault)
    } else {
        (patterns.no.is_match(opening.as_bytes())).then_some(Objection::No)
    }
}

/// A sentence that ends in a question mark, but does not open as a question about the code does.
fn is_rebuke(question: &[u8]) -> bool {
    const ASKING: [&[u8]; 11] = [
        b"is ",
        b"are ",
        b"do ",
        b"does ",
        b"did ",
        b"will ",
        b"would ",
        b"should ",
        b"how ",
        b"what if",
        b"what happens",
    ];
    !ASKING.iter().any(|opening| question.starts_with(opening))
}

#[cfg(test)]
mod tests {
    use super::Objection::*;
    use super::*;

    #[test]
    fn objections_are_told_from_their_lookalikes() {
        for (text, expected) in [
            ("That’s not what I asked for.", Some(Outright)),
            ("you forgot the migration", Some(Outright)),
            ("Why did you touch the lock file?", Some(Outright)),
            ("ok. Please undo the rename", Some(Outright)),
            ("I still get a blank page", Some(Outright)),
            ("same error", Some(Outright)),
            ("还是不行", Some(Outright)),
            ("The save button doesn't work", Some(Fault)),
            ("Better, but the footer jumps", Some(Fault)),
            ("$ cargo run\nerror[E0425]: cannot find value", Some(Fault)),
            ("No, keep it in one file", Some(No)),
            ("No thanks, commit it", None),
            ("If the upload fails, retry twice", None),
            ("Make sure that it doesn't show drafts", None),
            ("Is that still failing?", None),
            ("My mistake, I meant the other branch", None),
            ("Another bug: the export is broken", None),
            ("Commit, but don't change the version", None),
            ("Add an undo button", None),
        ] {
            let objection = Prompt::read(text).and_then(|it| it.objection);
            assert_eq!(objection.map(|(kind, _)| kind), expected, "{text}");
        }
    }

    #[test]
    fn a_risk_that_is_forbidden_is_not_asked_for() {
        let asked = |text| Prompt::read(text).map(|it| it.asks_for).unwrap_or_default();
        assert_eq!(asked("Rebase and force push"), [RiskKind::ForcePush]);
        assert_eq!(
            asked("Rebase, but don't force push. Enforce the style."),
            []
        );
    }
}
