//! Tests of the real binary, through real sockets and stores.

mod answering;
mod auth;
#[cfg(all(feature = "cosmos", unix))]
mod azure;
mod bad_input;
mod brainstorm;
mod buckets;
mod capturing;
mod chaos;
mod clients;
#[cfg(feature = "encoder")]
mod encoder;
mod evaluating;
mod inbox;
mod learning;
mod markdown;
mod models;
mod openapi;
mod operating;
mod providers;
mod questions;
mod reaching;
mod recovery;
mod rejoining;
mod relay;
mod released;
mod repeating;
mod replicas;
mod resuming;
mod starting;
mod support;
mod threads;
mod transfer;
mod understanding;
mod voice;
mod withdrawing;
