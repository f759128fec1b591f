//! What it takes to run the gateway on the internet.

mod doctor;
mod erasing;
mod limits;
mod terminal;
mod tokens;
mod watching;
mod webhook;
