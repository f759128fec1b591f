//! Brainstorm sessions and the panel, with a scripted model.

mod driver;
mod handoffs;
mod panel;
mod panel_tasks;
mod panel_words;
mod sessions;
mod socket;
mod tools;
