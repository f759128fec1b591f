//! JSON Patch, kept from building a value too large or too deep to handle.

use json_patch::PatchOperation;
use serde::Deserialize;
use serde_json::Value;

use super::json::NODE_BYTES;

const MAX_PATH: usize = 64;
/// The deepest value that a client may send, at the end of the longest path.
const MAX_DEPTH: usize = 256 + MAX_PATH;
/// The weight of all that one run's patches may copy.
const MAX_COPIED: usize = 64 * 1024 * 1024;

#[derive(Clone, Debug, Default)]
pub struct Patcher {
    copied: usize,
    /// A patch was refused that a client would have applied.
    pub has_overflowed: bool,
}

impl Patcher {
    /// Applies the whole patch or, as a client does if any of it fails, none. Returns whether it did.
    pub fn apply(&mut self, target: &mut Value, operations: &[Value]) -> bool {
        let patch = operations.iter().map(PatchOperation::deserialize);
        let Ok(patch) = patch.collect::<Result<Vec<_>, _>>() else { return false };
        if patch.iter().any(|operation| operation.path().count() > MAX_PATH) {
            self.has_overflowed = true;
            return false;
        }
        if patch.iter().all(|operation| source_of_growth(operation).is_none()) {
            return json_patch::patch(target, &patch).is_ok();
        }
        if let [only] = &patch[..] {
            return self.allows(target, only) && json_patch::patch(target, &patch).is_ok();
        }
        let mut draft = target.clone();
        for operation in patch {
            if !self.allows(&draft, &operation)
                || json_patch::patch(&mut draft, &[operation]).is_err()
            {
                return false;
            }
        }
        *target = draft;
        true
    }

    fn allows(&mut self, target: &Value, operation: &PatchOperation) -> bool {
        let source = source_of_growth(operation).and_then(|from| target.pointer(from));
        let (depth, weight) = source.map(measure).unwrap_or_default();
        if let PatchOperation::Copy(_) = operation {
            self.copied += weight;
        }
        let fits = operation.path().count() + depth <= MAX_DEPTH && self.copied <= MAX_COPIED;
        self.has_overflowed |= !fits;
        fits
    }
}

/// Each copy can double a value, and each move to a longer path deepen it.
fn source_of_growth(operation: &PatchOperation) -> Option<&str> {
    match operation {
        PatchOperation::Copy(copy) => Some(copy.from.as_str()),
        PatchOperation::Move(to) if to.path.count() > to.from.count() => Some(to.from.as_str()),
        _ => None,
    }
}

/// Its depth and its weight.
fn measure(value: &Value) -> (usize, usize) {
    let add = |(depth, weight): (usize, usize), (key, child): (&str, &Value)| {
        let (below, more) = measure(child);
        (depth.max(below + 1), weight + key.len() + more)
    };
    let empty = (1, 3 * NODE_BYTES);
    match value {
        Value::Array(items) => items.iter().map(|item| ("", item)).fold(empty, add),
        Value::Object(fields) => fields.iter().map(|(key, value)| (&**key, value)).fold(empty, add),
        other => (0, NODE_BYTES + other.as_str().map_or(0, str::len)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_patch_that_keeps_doubling_the_value_is_refused() {
        let mut state = json!({"a": ["x".repeat(100_000)]});
        let double = json!({"op": "copy", "from": "/a", "path": "/a/-"});
        let mut patcher = Patcher::default();
        assert!(patcher.apply(&mut state, std::slice::from_ref(&double)));
        assert!(!patcher.apply(&mut state, &vec![double; 80]) && patcher.has_overflowed);
        assert_eq!(state["a"].as_array().unwrap().len(), 2);
    }

    #[test]
    fn so_is_one_that_keeps_deepening_it() {
        let wrap = [
            json!({"op": "add", "path": "/b", "value": {}}),
            json!({"op": "move", "from": "/a", "path": "/b/a"}),
            json!({"op": "move", "from": "/b", "path": "/a"}),
        ];
        let (mut state, mut patcher) = (json!({"a": 1}), Patcher::default());
        let applied = (0..1000).filter(|_| patcher.apply(&mut state, &wrap)).count();
        assert_eq!((applied, patcher.has_overflowed), (MAX_DEPTH - 1, true));
    }
}
