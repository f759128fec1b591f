//! Brainstorm sessions and the panel, with a scripted model.

mod driver;
mod handoffs;
mod panel;
mod sessions;
mod socket;
mod tools;
