use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::cli::{App, Exit};
use crate::space::resolve;
use crate::web::Server;

const OTLP_PORT: u16 = 4318;

const EXAMPLES: &str = "\
Examples:
  agentdbg serve
  agentdbg serve run.jsonl    One file, without keeping it
  agentdbg serve --otlp       Also take spans at http://localhost:4318";

/// Debug runs in the browser, as they happen
///
/// It prints a URL with a secret token, and serves until interrupted.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The run or trace file to open [default: the list of runs]
    run: Option<String>,
    /// The port [default: any free one; 4318 with --otlp]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The address to listen on; any but loopback shows traces to the network, unencrypted
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    host: IpAddr,
    /// Also take OTLP/HTTP traces into the store
    #[arg(long)]
    otlp: bool,
}

pub fn run(app: &mut App, args: &Args) -> Result<Exit> {
    let is_file = args.run.as_deref().is_some_and(resolve::is_file);
    ensure!(
        !(is_file && args.otlp),
        "--otlp fills the store, and a file is served without it; leave one of them out"
    );
    let otlp_store = args
        .otlp
        .then(|| app.library.writable_store())
        .transpose()?;
    let opened = args
        .run
        .as_deref()
        .map(|name| app.follow(name))
        .transpose()?
        .map(|(run, _)| run);
    let library = match opened
        .as_ref()
        .filter(|_| is_file)
        .map(|run| run.archive().store().clone())
    {
        Some(alone) => app.library.for_clients_of(alone),
        None => app.library.for_clients()?,
    };
    // A config file that is at fault is told of now, and not at the first export.
    library.redactor()?;
    let server = Server::bind(SocketAddr::new(
        args.host,
        args.port.unwrap_or(if args.otlp { OTLP_PORT } else { 0 }),
    ))?;
    let base = format!("http://{}", server.address()?);
    let url = format!(
        "{base}/?token={}{}",
        server.token(),
        opened
            .map(|run| format!("#run={}", run.id()))
            .unwrap_or_default()
    );
    if !args.host.is_loopback() {
        app.ui
            .warn("anyone on the network who has or overhears the token can read every trace");
    }
    server.run(library, otlp_store, || {
        if app.globals.json {
            app.ui.json_text(
                &json!({ "url": url, "otlpEndpoint": args.otlp.then_some(&base) }).to_string(),
            );
        } else {
            app.ui.line(&url);
            if args.otlp {
                app.ui.hint(format_args!(
                    "OTEL_EXPORTER_OTLP_ENDPOINT={base} sends spans here"
                ));
            }
        }
        Ok(app.ui.flush()?)
    })?;
    Ok(Exit::Done)
}
