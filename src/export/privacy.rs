//! What is taken out of a run before it leaves the machine.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::redact::Redactor;
use crate::text::plural;

static IMAGE_URL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(data:image/[a-z0-9.+-]+;base64,)[A-Za-z0-9+/=]{256,}")
        .expect("the pattern is valid")
});

pub struct Privacy {
    /// `None` leaves everything as it is.
    redactor: Option<Redactor>,
    keeps_images: bool,
    images_left_out: usize,
}

impl Privacy {
    pub fn new(redactor: Option<Redactor>, keeps_images: bool) -> Self {
        Self {
            keeps_images: keeps_images || redactor.is_none(),
            redactor,
            images_left_out: 0,
        }
    }

    /// Gets ready for a run. `content` is all of it, also what will not be exported, since the place
    /// that shows a text to be a secret may be anywhere.
    pub fn study(&mut self, cwd: Option<&str>, content: impl Iterator<Item = Value>) {
        if let Some(redactor) = &mut self.redactor {
            redactor.forget();
            redactor.hide_home_of(cwd.unwrap_or_default());
            content.for_each(|value| redactor.learn(&value));
        }
    }

    /// Also studies something that goes out with the run.
    pub fn learn(&mut self, value: &Value) {
        if let Some(redactor) = &mut self.redactor {
            redactor.learn(value);
        }
    }

    /// Whether the run that was studied holds any secret.
    pub fn has_met_secrets(&self) -> bool {
        self.redactor
            .as_ref()
            .is_some_and(Redactor::has_met_secrets)
    }

    pub fn has_redacted(&self) -> bool {
        self.redactor
            .as_ref()
            .is_some_and(|redactor| redactor.count() > 0)
    }

    pub fn is_off(&self) -> bool {
        self.redactor.is_none()
    }

    pub fn clean(&mut self, value: &mut Value) {
        if !self.keeps_images {
            self.images_left_out += drop_images(value);
        }
        if let Some(redactor) = &mut self.redactor {
            redactor.value(value);
        }
    }

    pub fn text<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        self.redactor
            .as_mut()
            .map_or(text.into(), |redactor| redactor.text(text))
    }

    /// What was taken out, in words; `None` if nothing was looked for.
    pub fn report(&self) -> Option<String> {
        let secrets = plural(self.redactor.as_ref()?.count(), "secret");
        Some(match self.images_left_out {
            0 => format!("redacted {secrets}"),
            count => format!(
                "redacted {secrets} and left out {} (--images keeps them)",
                plural(count, "image")
            ),
        })
    }
}

/// Empties the images in a value, and counts them.
fn drop_images(value: &mut Value) -> usize {
    match value {
        Value::String(text) => {
            let mut count = 0;
            let emptied = IMAGE_URL.replace_all(text, |url: &Captures<'_>| {
                count += 1;
                url[1].to_owned()
            });
            if let Cow::Owned(emptied) = emptied {
                *text = emptied;
            }
            count
        }
        Value::Array(items) => items.iter_mut().map(drop_images).sum(),
        Value::Object(fields) => {
            let kinds = ["mediaType", "media_type", "mimeType", "type"]
                .into_iter()
                .filter_map(|key| fields.get(key));
            let is_image = kinds
                .filter_map(Value::as_str)
                .any(|kind| kind.starts_with("image"))
                || fields.get("mediaType") == Some(&Value::Null);
            let data = fields
                .get_mut("data")
                .filter(|data| is_image && data.is_string())
                .map(Value::take);
            usize::from(data.is_some()) + fields.values_mut().map(drop_images).sum::<usize>()
        }
        _ => 0,
    }
}
