//! What every command that uses the network must do.

use crate::ask::{machine, says};
use crate::http::{Server, response};
use crate::support::Output;

#[test]
fn loopback_never_goes_through_a_proxy() {
    let (machine, proxy) = (machine(), Server::start(|_, _| response(502, "", "")));
    let server = Server::start(|_, _| says("Yes"));
    for command in [
        &[
            "ask",
            "last",
            "Why?",
            "--model",
            "m",
            "--base-url",
            &server.url,
        ][..],
        &["export", "last", "--endpoint", &server.url],
    ] {
        let output = machine
            .command(command)
            .env("ALL_PROXY", &proxy.url)
            .output();
        Output::from(output.unwrap()).expect_code(0);
    }
    assert_eq!((server.requests().len(), proxy.requests().len()), (2, 0));
}

#[cfg(unix)]
#[test]
fn a_recorded_program_is_told_to_pass_its_proxy_by() {
    let server = Server::start(|_, _| says("Yes"));
    let script = format!(
        "no_proxy=.corp agentdbg record --upstream {} -- sh -c 'echo $NO_PROXY $no_proxy'",
        server.url
    );
    let output = machine().shell(&script);
    assert_eq!(
        output.stdout,
        ".corp,127.0.0.1,localhost .corp,127.0.0.1,localhost\n"
    );
    assert!(output.stderr.contains("--env"));
}

#[test]
fn an_export_names_the_provider_and_heeds_a_collectors_wish_to_wait() {
    let machine = machine();
    let spans = machine.ok(&["export", "last", "--format", "otlp"]);
    assert!(
        spans.contains(r#"{"key":"gen_ai.provider.name","value":{"stringValue":"anthropic"}}"#)
    );
    let collector = Server::start(|_, number| {
        response(
            503,
            ["retry-after: 0\r\n", "retry-after: 86400\r\n"][number],
            "",
        )
    });
    assert!(
        machine
            .error(&["export", "last", "--endpoint", &collector.url])
            .contains("a wait of 86400 s")
    );
}
