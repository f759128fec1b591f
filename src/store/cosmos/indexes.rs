//! What a container indexes.
//!
//! A filter with ORDER BY is cheap only with a composite index whose fields lead the ORDER BY. The
//! service refuses such an ORDER BY where that index is missing or still being built.

use azure_data_cosmos::models::{
    CompositeIndex, CompositeIndexOrder, CompositeIndexProperty, IndexingMode, IndexingPolicy,
};

/// The fields that queries filter or sort on. The body and the search text stay out of the index.
const FIELDS: [&str; 7] = ["kind", "sort", "tag0", "tag1", "tag2", "sweep", "userId"];

/// For pages, with no tag and with each, and for sweeps. An index serves both directions.
const COMPOSITES: [&[&str]; 5] = [
    &["userId", "kind", "sort"],
    &["userId", "kind", "tag0", "sort"],
    &["userId", "kind", "tag1", "sort"],
    &["userId", "kind", "tag2", "sort"],
    &["kind", "sweep"],
];

pub fn policy() -> IndexingPolicy {
    let mut policy = IndexingPolicy::default()
        .with_indexing_mode(IndexingMode::Consistent)
        .with_excluded_path("/*");
    policy.automatic = true;
    policy.included_paths = FIELDS.map(|field| format!("/{field}/?").into()).into();
    policy.composite_indexes = missing_from(None);
    policy
}

/// The composite indexes that a container with this policy lacks.
pub fn missing_from(policy: Option<&IndexingPolicy>) -> Vec<CompositeIndex> {
    let index = |fields: &[&str]| {
        let ascending = |field| {
            CompositeIndexProperty::new(format!("/{field}"), CompositeIndexOrder::Ascending)
        };
        fields.iter().map(ascending).fold(CompositeIndex::default(), CompositeIndex::with_property)
    };
    let is_missing =
        |index: &_| policy.is_none_or(|policy| !policy.composite_indexes.contains(index));
    COMPOSITES.into_iter().map(index).filter(is_missing).collect()
}
