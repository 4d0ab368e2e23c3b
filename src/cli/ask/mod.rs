mod conversations;

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;

use crate::assistant::conversation::TurnStatus;
use crate::assistant::model::{Choice, Model, Provider};
use crate::assistant::{Limits, Question, ask};
use crate::cli::args::actor::{ActorArg, text_or_stdin};
use crate::cli::{App, Exit};
use crate::model::{Seq, duration};
use crate::query::Config;
use crate::text::pasteable;

const USUAL_TIMEOUT: Duration = Duration::from_secs(120);
const USUAL_ROUNDS: usize = 12;
/// Room for thinking, and no more than models of every current family may write.
const USUAL_OUTPUT_TOKENS: u32 = 16_384;

const EXAMPLES: &str = "\
Examples:
  agentdbg ask last 'Why did the tests keep failing?' --provider anthropic --model claude-sonnet-4-6
  agentdbg ask last 'What did it know at seq 40?' --seq 40 --base-url http://localhost:8080/v1 --model local
  agentdbg ask --list
  agentdbg ask --show 5d1c

To drive the agent itself, use `agentdbg send`.";

/// Ask a model about a run, without touching it or its agent
///
/// The model gets a redacted brief and tools that can only read the run as of one seq. Questions about a
/// run go on in your last conversation about it. Exits with 1 if the turn is incomplete.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run or a trace file
    #[arg(required_unless_present = "manage")]
    run: Option<String>,
    /// What you want to know, or - for standard input
    #[arg(required_unless_present = "manage", conflicts_with = "manage")]
    question: Option<String>,
    /// Pin the conversation to the run as of this seq [default: the last]
    #[arg(long, value_name = "N")]
    seq: Option<Seq>,
    /// Start a new conversation
    #[arg(long)]
    new: bool,
    /// Go on with this conversation
    #[arg(long, value_name = "ID", conflicts_with = "new")]
    conversation: Option<String>,
    /// The turn's id; asking the same under it again returns the stored receipt
    #[arg(long, value_name = "ID")]
    turn_id: Option<String>,
    #[command(flatten)]
    actor: ActorArg,
    #[command(flatten)]
    manage: conversations::Args,
    #[command(flatten)]
    settings: Settings,
}

/// Also the `ask` table of the user's config.
#[derive(Clone, Default, Deserialize, clap::Args)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[command(next_help_heading = "The model")]
struct Settings {
    /// The model's name
    #[arg(
        long,
        value_name = "NAME",
        env = "AGENTDBG_MODEL",
        hide_env_values = true
    )]
    model: Option<String>,
    /// The API that its server speaks [default: anthropic for a claude model, else openai]
    #[arg(long, value_name = "API")]
    provider: Option<Provider>,
    /// Its server [default: the provider's own]
    #[arg(
        long,
        value_name = "URL",
        env = "AGENTDBG_BASE_URL",
        hide_env_values = true,
        alias = "endpoint"
    )]
    base_url: Option<String>,
    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY, for that provider's own models]
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// Give up on a turn after this long [default: 2m]
    #[arg(long, value_name = "TIME")]
    timeout: Option<String>,
    /// At most this many rounds of tool calls [default: 12]
    #[arg(long, value_name = "N")]
    max_rounds: Option<usize>,
    /// At most this many tokens in one reply, thinking included [default: 16384]
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<NonZeroU32>,
}

impl Settings {
    fn or(self, other: Self) -> Self {
        Self {
            model: self.model.or(other.model),
            provider: self.provider.or(other.provider),
            base_url: self.base_url.or(other.base_url),
            key_env: self.key_env.or(other.key_env),
            timeout: self.timeout.or(other.timeout),
            max_rounds: self.max_rounds.or(other.max_rounds),
            max_output_tokens: self.max_output_tokens.or(other.max_output_tokens),
        }
    }

    fn model(&self, run: &str) -> Result<Model> {
        let name = self.model.clone().with_context(|| {
            format!(
                "no model is set: give --model NAME (with --base-url URL for a local server), or set `model` under [ask] in {}\n\
                 `{}` gives the run's findings without any model",
                Config::user_path().unwrap_or_default().display(),
                pasteable("agentdbg summary", &[run], &[])
            )
        })?;
        Model::new(&Choice {
            name: &name,
            provider: self.provider,
            base_url: self.base_url.as_deref().filter(|url| !url.is_empty()),
            key_variable: self.key_env.as_deref(),
            max_output_tokens: self
                .max_output_tokens
                .map_or(USUAL_OUTPUT_TOKENS, NonZeroU32::get),
        })
    }
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let actor = args.actor.name();
    let Some((name, question)) = args.run.as_deref().zip(args.question.as_deref()) else {
        return conversations::run(app, &args.manage, &actor, args.run.as_deref());
    };
    let settings = args
        .settings
        .clone()
        .or(app.library.config()?.user("ask")?.unwrap_or_default());
    let run = app.library.run(name)?;
    // Without a turn id there is no receipt to find, so a missing model need not wait for a store to be made.
    if args.turn_id.is_none() {
        settings.model(name)?;
    }
    let limits = Limits {
        time: settings
            .timeout
            .as_deref()
            .map(duration)
            .transpose()
            .context("the timeout is not valid")?
            .unwrap_or(USUAL_TIMEOUT),
        rounds: settings.max_rounds.unwrap_or(USUAL_ROUNDS),
    };
    let question = Question {
        text: &text_or_stdin(question)?,
        actor: &actor,
        turn_id: args.turn_id.as_deref(),
        conversation: args.conversation.as_deref(),
        is_new: args.new,
        seq: args.seq,
    };
    let asked = ask(
        &app.library.writable_store()?,
        &run,
        &question,
        || settings.model(name),
        &limits,
        app.privacy(false, false)?,
    )?;
    let (conversation, head) = (&asked.conversation, run.main().head);
    let report = json!({ "conversation": conversation.id, "run": conversation.run, "seq": conversation.seq, "headSeq": head, "repeated": asked.is_repeat, "turn": asked.turn });
    app.report(&report, |ui, _| {
        conversations::print_answer(ui, &asked.turn)
    })?;
    let stored = if asked.is_repeat {
        ", from its stored receipt"
    } else {
        ""
    };
    app.ui.hint(format_args!(
        "conversation {}, as of seq {}{stored}",
        conversation.id, conversation.seq
    ));
    if head > conversation.seq && args.seq.is_none() {
        app.ui.warn(format_args!("the run has grown to seq {head} since this conversation was pinned at seq {}; --new sees all of it", conversation.seq));
    }
    Ok(Exit::no_if(asked.turn.status != TurnStatus::Completed))
}
