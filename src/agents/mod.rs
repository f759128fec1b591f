//! The agents that the engine runs.

pub mod brainstorm;
pub mod capture;
pub mod panel;
pub mod relay;
