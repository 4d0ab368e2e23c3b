//! Tests of the binary, as a user or a script runs it.

mod across_runs;
mod address;
mod agents;
mod ask;
mod care;
mod checks;
mod cost;
mod debugger;
#[cfg(unix)]
mod durability;
mod export;
mod fabric;
mod formats;
mod frameworks;
mod gate;
#[cfg(unix)]
mod git;
mod http;
mod keys;
mod layers;
mod live;
mod load;
mod manual;
mod mcp;
mod network;
#[cfg(unix)]
mod output;
mod pool;
mod providers;
mod search;
#[cfg(unix)]
mod send;
mod serve;
mod sources;
mod subagents;
mod summary;
mod support;
mod tabs;
mod trace;
