//! Where model calls begin, which a rollout does not mark, and which usage is whose.

use serde::{Deserialize, Serialize};

use super::row::Payload;
use super::session::Session;
use crate::formats::Facts;
use crate::formats::codex::usage;
use crate::formats::fields::Raw;
use crate::model::{Category, Fact, Key, ModelCall, Spend, Usage};

#[derive(Default, Serialize, Deserialize)]
pub struct ModelCalls {
    count: u64,
    /// What the model says next is still part of the latest call.
    responding: bool,
    awaits_usage: bool,
    /// Usage has been seen to follow its response. In the first rollouts with envelopes it comes before.
    usage_follows: bool,
    has_usage_records: bool,
    running_total: Option<Usage>,
}

impl ModelCalls {
    pub fn output_seen(&mut self, session: &Session, out: &mut Facts) {
        if !self.responding {
            self.open();
            self.awaits_usage = true;
            out.push(Fact::ModelCall(self.latest(session)));
        }
    }

    pub fn input_given(&mut self) {
        self.responding = false;
    }

    pub fn turn_boundary(&mut self) {
        self.responding = false;
        self.awaits_usage = false;
    }

    pub fn usage_record(&mut self, record: &Payload<'_>, session: &Session, out: &mut Facts) {
        self.has_usage_records = true;
        self.usage_follows = true;
        if let Some(usage) = usage(record.usage) {
            let key = record.response_id.get().and_then(|id| session.key(id));
            self.bill(usage, key, record.model.owned(), session, out);
        }
    }

    /// These events repeat. One is news only if the running total has moved.
    pub fn token_count(&mut self, info: Raw<'_>, session: &mut Session, out: &mut Facts) {
        out.label.category = Some(Category::Provider);
        let info = info.fields();
        session.window(info.get("model_context_window").count(), out);
        let Some(total) = usage(info.get("total_token_usage")) else {
            return;
        };
        let repeated = self.running_total.replace(total) == Some(total);
        let inherited = session.may_replay && self.count == 0;
        let recorded = self.has_usage_records && !self.awaits_usage;
        if repeated || inherited || recorded {
            return;
        }
        if let Some(last) = usage(info.get("last_token_usage")).filter(|last| last.total() > 0) {
            // A copy has new times, but the same counts after the same prompt.
            let prompt = session.prompt.map_or(0, Key::bits);
            let counts = [
                prompt,
                total.context(),
                total.output,
                last.context(),
                last.output,
            ];
            let key = session.key(counts.map(u64::to_le_bytes).as_flattened());
            self.bill(last, key, None, session, out);
        }
    }

    fn bill(
        &mut self,
        usage: Usage,
        key: Option<Key>,
        model: Option<String>,
        session: &Session,
        out: &mut Facts,
    ) {
        let model = model.or_else(|| session.model.clone());
        if std::mem::take(&mut self.awaits_usage) {
            self.usage_follows = true;
            self.responding = false;
        } else if self.usage_follows {
            // No response of the conversation came before it: this paid for a summary or the like.
            let cost = None;
            return out.push(Fact::Spend(Spend {
                key,
                model,
                usage,
                cost,
                ..Spend::default()
            }));
        } else {
            self.open();
        }
        out.push(Fact::ModelCall(ModelCall {
            key,
            model,
            usage: Some(usage),
            ..ModelCall::new(self.id())
        }));
    }

    fn open(&mut self) {
        self.count += 1;
        self.responding = true;
    }

    fn id(&self) -> Key {
        Key::of(self.count.to_le_bytes())
    }

    fn latest(&self, session: &Session) -> ModelCall {
        ModelCall {
            model: session.model.clone(),
            ..ModelCall::new(self.id())
        }
    }
}
