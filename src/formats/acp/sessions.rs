//! Recognises ACP, and says which session each message belongs to.

use super::{PERMISSION, PROMPT};
use crate::formats::fields::{Fields, Sample};
use crate::formats::rpc::{Message, Requests};
use crate::formats::{Identity, Owner, Owners};

pub fn identify(records: &[Sample<'_>]) -> Option<Identity> {
    let mut messages = records
        .iter()
        .map(|record| Message::of(Fields::clone(record)));
    let first_session = || {
        let mut owners = records.iter().map(|record| record.text).map(owners());
        owners.find_map(|owner| match owner {
            Owner::One(session) => Some(session),
            Owner::All | Owner::Same => None,
        })
    };
    messages
        .any(|message| is_ours(&message))
        .then(|| first_session().unwrap_or_default())
}

fn is_ours(message: &Message<'_>) -> bool {
    let params = message.params();
    match message.method().as_deref() {
        // MCP starts alike, but its versions are dates.
        Some("initialize") => params.get("protocolVersion").parse::<u16>().is_some(),
        Some("session/new" | "session/load" | "session/resume") => params.has("cwd"),
        Some(PROMPT | PERMISSION) => params.has("sessionId"),
        _ => update(message).is_some(),
    }
}

/// The update in a `session/update` notification, or in its parameters saved alone.
pub fn update<'a>(message: &Message<'a>) -> Option<Fields<'a>> {
    let update = parameters(message).get("update").fields();
    update.has("sessionUpdate").then_some(update)
}

fn parameters<'a>(message: &Message<'a>) -> Fields<'a> {
    let params = message.body.get("params").parse();
    params.unwrap_or_else(|| message.body.clone())
}

/// Whether a response has the shape of one to this method.
pub fn fits(method: &str, response: &Message<'_>) -> bool {
    let result = response.result();
    match method {
        _ if response.error().is_some() => true,
        PERMISSION => result.has("outcome"),
        PROMPT => result.has("stopReason") || result.has("messageId"),
        _ => !result.has("outcome") && !result.has("stopReason"),
    }
}

/// The handshake is shared, and so is a request that makes a session: only its response names that.
pub fn owners() -> Owners {
    let mut requests = Requests::<Option<String>>::default();
    let mut session_of = move |message: Message<'_>| {
        if message.is_response() {
            let request = requests.answered(&message, |method| fits(method, &message));
            return message
                .result()
                .get("sessionId")
                .id()
                .or_else(|| request?.note);
        }
        let is_fork = message.method().as_deref() == Some("session/fork");
        let session = parameters(&message)
            .get("sessionId")
            .id()
            .filter(|_| !is_fork);
        requests.sent(&message, session.clone());
        session
    };
    Box::new(move |record| {
        let session = Message::parse(record).ok().and_then(&mut session_of);
        session.map_or(Owner::All, |id| Owner::One(Identity::of(Some(id))))
    })
}
