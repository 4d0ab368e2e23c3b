//! The OpenAI Agents SDK's SQLite sessions: Responses items, and in advanced ones branches and usage by turn.

use anyhow::Result;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::messages::Messages;
use super::{Facts, Format, Identity, Offer, Reader, Writing, provider};
use crate::model::{Fact, Key, Spend, Time};
use crate::sqlite::has_columns;

pub const FORMATS: &[Format] = &[Format {
    item_ids: &["row", "turn"],
    database: Some(offers),
    ..Format::new::<Session>("openai-agents", "openai-agents", Writing::Native, |_| None)
}];

/// Of the message `own`, the one before it in the branch that it was added to.
const FOLLOWS: &str = "(SELECT coalesce((
    SELECT message_id FROM message_structure
    WHERE session_id = place.session_id AND branch_id = place.branch_id AND sequence_number < place.sequence_number
    ORDER BY sequence_number DESC LIMIT 1
), 0) FROM message_structure place WHERE session_id = own.session_id AND message_id = own.id ORDER BY id LIMIT 1)";

const USAGE: &str = "UNION ALL SELECT created_at, 1, id, json_object('turn', id, 'created_at', created_at, 'usage', json_object(
    'input_tokens', input_tokens, 'output_tokens', output_tokens,
    'input_tokens_details', json(iif(json_valid(input_tokens_details), input_tokens_details, '{}'))
)) FROM turn_usage WHERE session_id = ?1";

fn offers(db: &Connection) -> Result<Option<Vec<Offer<'_>>>> {
    if !has_columns(
        db,
        "agent_messages",
        &["id", "session_id", "message_data", "created_at"],
    )? {
        return Ok(None);
    }
    let is_advanced = has_columns(db, "turn_usage", &["input_tokens_details"])?
        && has_columns(db, "message_structure", &["branch_id", "sequence_number"])?;
    let turns = if is_advanced {
        "(SELECT sum(total_tokens) FROM turn_usage WHERE session_id = own.session_id)"
    } else {
        "0"
    };
    let mut query = db.prepare(&format!(
        "SELECT session_id, concat_ws(' ', count(*), max(id), {turns}) FROM agent_messages own GROUP BY session_id"
    ))?;
    let offer = |(id, counts): (String, String)| {
        Offer::items(Identity::of(Some(&id)), Some(Key::of(counts)), move || {
            records(db, &id, is_advanced)
        })
    };
    let offers = query.query_map([], |row| row.try_into().map(offer))?;
    Ok(Some(offers.collect::<Result<_, _>>()?))
}

/// A message that is no JSON stays as it is, to be reported.
fn records(db: &Connection, session: &str, is_advanced: bool) -> Result<Vec<String>> {
    let (follows, usage) = if is_advanced {
        (FOLLOWS, USAGE)
    } else {
        ("NULL", "")
    };
    let mut query = db.prepare_cached(&format!(
        "SELECT max(created_at) OVER (ORDER BY id), 0, id, iif(json_valid(message_data),
            json_object('row', id, 'follows', {follows}, 'created_at', created_at, 'item', json(message_data)),
            replace(message_data, char(10), ' ')
        ) FROM agent_messages own WHERE session_id = ?1 {usage} ORDER BY 1, 2, 3"
    ))?;
    let records = query.query_map([session], |row| row.get(3))?;
    Ok(records.collect::<Result<_, _>>()?)
}

#[derive(Default, Serialize, Deserialize)]
struct Session {
    messages: Messages,
    latest: Option<u64>,
}

impl Reader for Session {
    fn read(&mut self, record: &str, out: &mut Facts) -> serde_json::Result<()> {
        let row: Value = serde_json::from_str(record)?;
        out.time = row["created_at"].as_str().and_then(Time::parse);
        let Some(id) = row["row"].as_u64() else {
            out.kind("turn_usage");
            // A turn's row is written again as it grows.
            let key = Some(Key::of(row["turn"].to_string()).and(row["created_at"].to_string()));
            let usage = provider::response(&row).usage.unwrap_or_default();
            out.push(Fact::Spend(Spend {
                key,
                usage,
                ..Spend::default()
            }));
            return Ok(());
        };
        let node = |row: u64| Key::of(row.to_le_bytes());
        if let Some((latest, follows)) = self.latest.replace(id).zip(row["follows"].as_u64())
            && latest != follows
        {
            out.push(Fact::Rewind {
                to: (follows > 0).then(|| node(follows)),
            });
        }
        out.push(Fact::Node(node(id)));
        let model = row["item"]["provider_data"]["model"]
            .as_str()
            .map(str::to_owned);
        out.model(model);
        self.messages.item(&row["item"], out);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::Records;
    use crate::formats::reader::{outline, read_all};

    #[test]
    fn a_branch_is_a_rewind_and_usage_is_by_the_turn() {
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch(
            r#"CREATE TABLE agent_messages (id, session_id, message_data, created_at DEFAULT '2026-05-04 10:00:00');
            CREATE TABLE message_structure (id INTEGER PRIMARY KEY, session_id DEFAULT 's', message_id, branch_id, sequence_number);
            CREATE TABLE turn_usage (id, session_id, input_tokens, output_tokens, total_tokens, input_tokens_details, created_at);
            INSERT INTO agent_messages (id, session_id, message_data) VALUES
                (1, 's', '{"role": "user", "content": "a"}'), (2, 's', '{"role": "user", "content": "b"}'),
                (3, 's', '{"role": "user", "content": "c"}');
            INSERT INTO message_structure (message_id, branch_id, sequence_number) VALUES
                (1, 'main', 1), (2, 'main', 2), (1, 'other', 3), (3, 'other', 4);
            INSERT INTO turn_usage VALUES (1, 's', 100, 5, 105, '{"cached_tokens": 60}', '2026-05-04 10:00:01')"#,
        ).unwrap();
        let Records::Items(records) = (offers(&db).unwrap().unwrap().remove(0).read)().unwrap()
        else {
            panic!("no items");
        };
        let events = read_all(&FORMATS[0], records.iter().map(String::as_str));
        assert_eq!(
            outline(&events),
            ["Prompt a", "Prompt b", "Prompt c", "spend 105"]
        );
        let rewinds = events
            .iter()
            .filter(|event| matches!(event.fact, Fact::Rewind { .. }));
        assert_eq!(Vec::from_iter(rewinds.map(|event| event.seq)), [3]);
    }
}
