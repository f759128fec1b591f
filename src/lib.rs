//! A durable [AG-UI](https://docs.ag-ui.com) gateway between apps and AI agents.
//!
//! The product is the `agui-gateway` binary and its HTTP API, so [`main`] is all that is public.
//! `docs/architecture.md` explains how the modules fit together.

mod admit;
mod agents;
mod archive;
mod auth;
mod budget;
mod classify;
mod cli;
mod clock;
mod config;
mod console;
mod diagnosis;
mod due;
#[cfg(feature = "entra")]
mod entra;
mod eval;
#[cfg(feature = "neural")]
mod fair;
mod files;
mod gateway;
mod http;
mod ids;
mod inbox;
mod jobs;
mod markdown;
mod model;
#[cfg(feature = "neural")]
mod neural;
mod notify;
mod offload;
mod outbound;
mod profile;
mod progress;
mod protocol;
mod question;
mod recording;
mod run;
mod silence;
#[cfg(test)]
mod simulation;
mod speech;
mod store;
mod telemetry;
#[cfg(test)]
mod testing;
mod text;
mod thread;
mod transfer;
mod upgrade;

pub use cli::main;
