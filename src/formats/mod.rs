//! One module a family of trace formats. Each turns records into neutral facts, and does no I/O but to
//! read a database that it is handed.

mod acp;
mod ag_ui;
mod atif;
mod claude;
mod cline;
mod codex;
mod copilot;
mod cursor;
mod dialogue;
mod fields;
mod gemini;
mod history;
mod inspect;
mod langgraph;
mod messages;
mod mini_swe_agent;
pub mod neutral;
mod notes;
mod openai_agents;
mod opencode;
mod openhands;
mod otlp;
mod pi;
mod pling;
pub mod provider;
mod qwen;
mod reader;
mod recent;
pub mod recognise;
pub mod record;
mod rpc;
mod shelf;
mod source;
mod swe_agent;
mod tau_bench;
mod tools;
mod uri;
mod vscode;
mod wire;

use std::fmt;
use std::path::{Path, PathBuf};

pub use reader::{Facts, Reader, Resumable, resume};
use recent::Recent;
pub use shelf::{Shelf, Slot, Sorter};
pub use source::{DatabaseLayout, Folder, FolderLayout, Member, Offer, Pick, Records};
pub use tools::{acts_on_files, is_shell};

pub use self::fields::Sample;
use crate::model::{Fact, Key, Request, Scope, Seq};

/// Detection tries the families in this order.
const FAMILIES: &[&[Format]] = &[
    neutral::FORMATS,
    qwen::FORMATS,
    claude::FORMATS,
    codex::FORMATS,
    pi::FORMATS,
    gemini::FORMATS,
    opencode::FORMATS,
    acp::FORMATS,
    ag_ui::FORMATS,
    otlp::FORMATS,
    atif::FORMATS,
    pling::FORMATS,
    wire::FORMATS,
    copilot::FORMATS,
    vscode::FORMATS,
    cursor::FORMATS,
    cline::FORMATS,
    langgraph::FORMATS,
    openai_agents::FORMATS,
    inspect::FORMATS,
    mini_swe_agent::FORMATS,
    openhands::FORMATS,
    swe_agent::FORMATS,
    tau_bench::FORMATS,
    messages::FORMATS,
];

pub fn all() -> impl Iterator<Item = &'static Format> {
    FAMILIES.iter().copied().flatten()
}

pub fn named(name: &str) -> Option<&'static Format> {
    all().find(|format| format.name == name)
}

type OpenReader = fn(Option<&[u8]>) -> Option<Box<dyn Resumable>>;

/// A trace format. Start from [`Format::new`] and set what else applies.
pub struct Format {
    /// Its name in `--input-format`, in JSON and in the store.
    pub name: &'static str,
    /// The agent that writes it, unless a record names another.
    pub agent: &'static str,
    pub writing: Writing,
    /// Says from a file's first records (JSON values; the elements of an array) whether they are this
    /// format, and whose. For a single document it is handed the document.
    pub identify: fn(&[Sample<'_>]) -> Option<Identity>,
    /// A reader in its first state, or in the state that a checkpoint holds.
    pub reader: OpenReader,
    pub shape: Shape,
    /// A document's items state their own seqs: each stands at its own, with empty ones between, and
    /// they are stored as the lines of a log.
    pub numbered: bool,
    /// The fields that tell a document's items apart, the first that is there. A dot leads into an object.
    pub item_ids: &'static [&'static str],
    /// The format that an earlier release took its files for.
    pub once_read_as: Option<&'static str>,
    pub database: Option<DatabaseLayout>,
    pub folder: Option<FolderLayout>,
    /// The folders or files in which the installed agent keeps its traces.
    pub homes: fn(&Environment<'_>) -> Vec<PathBuf>,
    /// Files that may belong to the same run as this log: subagents' logs, and side files.
    pub companions: Option<fn(&Path, &Identity) -> Companions>,
    /// Whether a log with these first records only adds to a conversation that another file holds.
    pub continues: fn(&[&str]) -> bool,
    pub titles: Option<Titles>,
    /// What a side file, given its name and text, says about the run.
    pub side_facts: Option<fn(&str, &str) -> Vec<Fact>>,
    /// For formats that spread a request over many records.
    pub requests: Option<fn() -> Box<dyn RequestLog>>,
}

impl Format {
    pub const fn new<R: Reader>(
        name: &'static str,
        agent: &'static str,
        writing: Writing,
        identify: fn(&[Sample<'_>]) -> Option<Identity>,
    ) -> Self {
        Self {
            name,
            agent,
            writing,
            identify,
            reader: resume::<R>,
            shape: Shape::Log,
            numbered: false,
            item_ids: &[],
            once_read_as: None,
            database: None,
            folder: None,
            homes: |_| Vec::new(),
            companions: None,
            continues: |_| false,
            titles: None,
            side_facts: None,
            requests: None,
        }
    }

    /// What stays the same when an item is saved again with other text.
    pub fn item_id(&self, item: &[u8]) -> Option<Key> {
        self.item_ids.first()?;
        let item = fields::Fields::of(str::from_utf8(item).ok()?);
        self.item_ids.iter().find_map(|path| {
            let id = match path.split_once('.') {
                Some((outer, inner)) => item.get(outer).fields().get(inner),
                None => item.get(path),
            };
            id.is_present().then(|| Key::of(path).and(id.source()))
        })
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// How a format's files relate to conversations. Of several views of one conversation, `stats` counts the earliest kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Writing {
    /// The agent's own record of the whole conversation.
    Native,
    /// An export or a log of a whole conversation, made by something else.
    Whole,
    /// One file a process: a further file with the same native id continues the run.
    PerProcess,
}

/// How a file's JSON values become the records of runs.
#[derive(Clone, Copy)]
pub enum Shape {
    /// Each value is a record, and a file is one conversation.
    Log,
    /// Each value is a record, and a file may hold several conversations.
    SharedLog(fn() -> Owners),
    /// The records are items inside the values: messages, parts, spans. The function may decline with
    /// `Ok(None)` when this file is a plain log after all.
    Document(Itemiser),
    /// Likewise, but a file is a plain log unless one of its values is a document by itself. So it can be streamed.
    LogOrDocument(Itemiser),
    /// Likewise, for files that grow long and whose items are not in the order of their seqs.
    Sorted(Sorter),
}

pub type Itemiser = fn(&[&str]) -> anyhow::Result<Option<Vec<Items>>>;

/// Is handed a log's records in order, and says whose each is.
pub type Owners = Box<dyn FnMut(&str) -> Owner>;

#[derive(Debug, PartialEq, Eq)]
pub enum Owner {
    One(Identity),
    All,
    /// That of the record before, or at the start the first conversation.
    Same,
}

/// For a log in which only some records name a conversation. What comes before the first is shared.
fn owners_by_openings(opened: fn(&str) -> Option<String>) -> Owners {
    let mut is_open = false;
    Box::new(move |record| match opened(record) {
        Some(id) => {
            is_open = true;
            Owner::One(Identity::of(Some(id)))
        }
        None if is_open => Owner::Same,
        None => Owner::All,
    })
}

/// Which conversation a source belongs to, and as whose records.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    /// For a subagent's own file, the id of the top-level conversation.
    pub native_id: Option<String>,
    pub scope: Scope,
}

impl Identity {
    pub fn of(native_id: Option<impl Into<String>>) -> Self {
        Self {
            native_id: native_id.map(Into::into),
            scope: Scope::MAIN,
        }
    }

    /// The id comes from the file, so it may name a folder only if it cannot lead elsewhere.
    fn folder_name(&self) -> Option<&str> {
        let is_plain =
            |id: &&str| !id.is_empty() && id.chars().all(|c| c.is_alphanumeric() || c == '-');
        self.native_id.as_deref().filter(is_plain)
    }
}

/// One scope's records taken out of a document or a database, each a JSON value. When the source is
/// saved again, the items whose text is new are appended, so a reader must expect an item to come again changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Items {
    pub identity: Identity,
    pub records: Vec<String>,
}

/// A log in which an agent keeps the names of all its conversations. A later record replaces an earlier one.
#[derive(Clone, Copy)]
pub struct Titles {
    pub file_name: &'static str,
    /// The native id and the title in a record.
    pub read: fn(&str) -> Option<(String, String)>,
}

/// Where to look for agents' folders.
pub struct Environment<'a> {
    pub home: &'a Path,
    /// The value of an environment variable that is set and not empty.
    pub variable: &'a dyn Fn(&str) -> Option<PathBuf>,
    /// The names in a folder, in order.
    pub names_in: &'a dyn Fn(&Path) -> Vec<String>,
    /// The text of a file of settings.
    pub text_of: &'a dyn Fn(&Path) -> Option<String>,
}

impl Environment<'_> {
    /// A path below the folder in which desktop programs keep their data, on Linux, macOS and Windows.
    fn app_folders(&self, path: &str) -> [PathBuf; 3] {
        let folder =
            |variable, usual| (self.variable)(variable).unwrap_or_else(|| self.home.join(usual));
        let folders = [
            folder("XDG_CONFIG_HOME", ".config"),
            self.home.join("Library/Application Support"),
            folder("APPDATA", "AppData/Roaming"),
        ];
        folders.map(|folder| folder.join(path))
    }
}

/// Where a log's companions may be. The loader lists the folders, follows no link out of them, and
/// keeps a log only if it identifies itself as part of the same run.
#[derive(Debug, Default)]
pub struct Companions {
    /// The run's own folder. Below it, logs are subagents and files that `is_side_file` accepts are
    /// side files, named by their path from here.
    pub folder: Option<PathBuf>,
    pub is_side_file: Option<fn(&str) -> bool>,
    /// Folders shared with other runs, each with the start of the names worth a look.
    pub shared: Vec<(PathBuf, String)>,
}

/// Rebuilds recorded requests from all of a scope's records, when one is asked for.
pub trait RequestLog: Send {
    fn add(&mut self, seq: Seq, record: &str);
    /// The request of the model call with this id, if the records added so far hold it.
    fn request(&self, call: Key) -> Option<Request>;
}
