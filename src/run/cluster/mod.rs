//! Replicas on one store: their leases, and the recovery of one another's runs.

pub mod lease;
pub mod readiness;
pub mod recovery;
mod upkeep;
