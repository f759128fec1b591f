//! Remote agents behind the gateway.

mod adopting;
mod forwarding;
mod handoffs;
mod pausing;
mod repairs;
mod requests;
mod suggestions;
mod threads;
