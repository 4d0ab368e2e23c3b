//! The system prompt and tools, which system messages declare and then patch.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::entry::Message;
use crate::formats::provider;
use crate::model::{Setup, ToolSpec};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    instructions: Vec<String>,
    sections: IndexMap<String, String>,
    tools: Vec<ToolSpec>,
}

impl Prompt {
    pub fn patch(&mut self, mut message: Message<'_>) {
        let (text, _) = message.take_content();
        if !text.is_empty() {
            self.instructions.push(text);
        }
        for (name, section) in message.sections.iter() {
            match section.string() {
                Some(text) => self.sections.insert(name.to_owned(), text),
                None => self.sections.shift_remove(name),
            };
        }
        let [removed, added] = [message.tools_removed, message.tools_added]
            .map(|list| list.parse().as_ref().map_or_else(Vec::new, provider::tools));
        let replaced = |name: &str| removed.iter().chain(&added).any(|tool| tool.name == name);
        self.tools.retain(|tool| !replaced(&tool.name));
        self.tools.extend(added);
    }

    pub fn setup(&self) -> Setup {
        let parts = self.instructions.iter().chain(self.sections.values());
        Setup {
            system: Some(parts.map(String::as_str).collect::<Vec<_>>().join("\n\n")),
            tools: Some(self.tools.clone()),
            inactive_tools: None,
        }
    }
}
