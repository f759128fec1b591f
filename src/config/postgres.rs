//! The `[postgres]` table.

use super::section::{Environment, Section};
use crate::store::{Location, postgres::DEFAULT_CONNECTIONS};

pub fn read(mut postgres: Section, store: &mut Location, environment: Environment) {
    postgres.replace("connections", environment("AGUI_POSTGRES_CONNECTIONS"));
    let connections = postgres.number("connections", DEFAULT_CONNECTIONS, 2..=1000);
    if let Location::Postgres(address) = store {
        address.connections = connections;
    }
}
