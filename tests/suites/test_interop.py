"""Other people's programs read what we write, and we read what they send."""

import asyncio
import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import duckdb
import pytest
from conftest import BAD_RUN, ROOT, SHARED, eventually
from mcp import ClientSession, StdioServerParameters, stdio_client
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor


@pytest.fixture
def fleet(machine):
    machine.run("agentdbg", "load", ROOT / "examples", ROOT / "tests/data", *SHARED.glob("captures"))
    return machine


def test_harbor_validates_atif(fleet):
    from harbor.utils.trajectory_validator import TrajectoryValidator

    for run in fleet.ask("list"):
        validator = TrajectoryValidator()
        assert validator.validate(fleet.ask("export", run["id"], "--format", "atif")), (run["format"], validator.errors)


def test_the_documented_query_gives_the_totals_of_stats(fleet, monkeypatch):
    fleet.run("agentdbg", "export", "--all", "-o", "fleet.jsonl")
    monkeypatch.chdir(fleet.home)
    query = re.search(r"```sql\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.S)[1]
    stats = fleet.ask("stats")
    (totals,) = duckdb.sql(query).fetchall()
    assert totals == (
        stats["runs"],
        stats["toolCalls"],
        stats["failedToolCalls"],
        *stats["tokens"].values(),
    )


def test_the_official_protobuf_classes_read_our_spans(machine):
    spans = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            spans.extend(request.resource_spans[0].scope_spans[0].spans)
            self.send_response(200)
            self.end_headers()

    server = HTTPServer(("127.0.0.1", 0), Collector)
    threading.Thread(target=server.handle_request).start()
    machine.run("agentdbg", "export", BAD_RUN, "--endpoint", f"http://127.0.0.1:{server.server_port}")
    stats = machine.ask("stats", BAD_RUN)
    output = sum(a.value.int_value for span in spans for a in span.attributes if a.key == "gen_ai.usage.output_tokens")
    assert (sum(span.name.startswith("execute_tool") for span in spans), output) == (
        stats["toolCalls"],
        stats["tokens"]["output"],
    )


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_the_official_exporter_reaches_the_store(machine, compression):
    provider = TracerProvider()
    exporter = OTLPSpanExporter(machine.serve("--otlp")["otlpEndpoint"] + "/v1/traces", compression=compression)
    provider.add_span_processor(SimpleSpanProcessor(exporter))

    def span(operation, **attributes):
        named = {f"gen_ai.{key.replace('__', '.')}": value for key, value in attributes.items()}
        return provider.get_tracer("shop").start_as_current_span(
            operation, attributes={"gen_ai.operation.name": operation} | named
        )

    with span("invoke_agent", conversation__id="order-17"):
        with span("chat", usage__input_tokens=120, usage__output_tokens=14):
            pass
        with pytest.raises(KeyError), span("execute_tool", tool__name="stock", tool__call__id="c1"):
            raise KeyError("flour")
    provider.shutdown()
    (run,) = eventually(lambda: machine.ask("list"))
    assert (run["nativeId"], run["modelCalls"], run["failedToolCalls"], run["tokens"]["input"]) == (
        "order-17",
        1,
        1,
        120,
    )


def test_the_official_mcp_client_lists_and_calls_the_tools(machine):
    (loaded,) = machine.ask("load", BAD_RUN)["runs"]
    calls = {
        "list": ({}, loaded["id"]),
        "stages": ({"seq": 33}, "not ok 2"),
        "findings": ({}, "false-claim"),
        "search": ({"text": "flaky"}, "Running it again"),
        "value_at": ({"entity": "file:src/store.js", "seq": 40, "path": ["content"]}, "reduce"),
        "history": ({"entity": "file:src/store.js"}, "modified by Edit"),
        "diff": ({"entity": "usage", "from": 10}, "cacheRead"),
        "calls": ({"number": 2}, "inferred"),
    }

    async def investigate():
        server = StdioServerParameters(command="agentdbg", args=["mcp"], env=machine.env)
        async with stdio_client(server, sys.__stderr__) as streams, ClientSession(*streams) as session:
            await session.initialize()
            tools = (await session.list_tools()).tools
            assert [tool.name for tool in tools][: len(calls)] == list(calls)
            for name, (arguments, expected) in calls.items():
                text = (
                    (await session.call_tool(name, arguments | ({} if name == "list" else {"run": "last"})))
                    .content[0]
                    .text
                )
                assert expected in text and json.loads(text), name
            refused = await session.call_tool("findings", {"run": str(BAD_RUN)})
            assert "names no single run" in refused.content[0].text

    asyncio.run(investigate())
