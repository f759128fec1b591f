//! The service's rules on composite indexes, which the SDK's emulator hides.

use std::collections::HashMap;

use serde_json::Value;

#[derive(Default)]
pub struct Indexes {
    /// By the container's name. One that is not here has no composite index.
    pub policies: HashMap<String, Value>,
    /// The policies name composite indexes that cannot be used yet.
    pub is_building: bool,
    /// The ORDER BY of each query that was served.
    pub orders: Vec<String>,
}

impl Indexes {
    /// Whether the service would run this query. To order by several fields it needs an index of just those.
    pub fn serves(&mut self, container: &str, query: &str) -> bool {
        let Some((_, order)) = query.split_once(" ORDER BY ") else { return true };
        let order = order.split(" OFFSET ").next().unwrap();
        let (paths, mut directions): (Vec<_>, Vec<_>) =
            order.split(", ").map(|term| term.split_once(' ').unwrap()).unzip();
        directions.dedup();
        let matches = |index: &Value| {
            let indexed =
                index.as_array().unwrap().iter().map(|field| field["path"].as_str().unwrap());
            indexed.eq(paths.iter().map(|path| path.replace("c.", "/")))
        };
        let composites =
            self.policies.get(container).and_then(|it| it["compositeIndexes"].as_array());
        let is_indexed =
            composites.is_some_and(|all| all.iter().any(matches)) && directions.len() == 1;
        let is_served = paths.len() == 1 || (is_indexed && !self.is_building);
        self.orders.extend(is_served.then(|| order.to_owned()));
        is_served
    }
}
