//! A note's YAML front matter. Unless every value in it is put to use, it stays in the note's text.

use yaml_rust2::{Yaml, YamlLoader, yaml::Hash};

#[derive(Clone, Debug, Default)]
pub struct FrontMatter {
    written: String,
    unused: Hash,
}

impl FrontMatter {
    /// With the text after it. What is not a YAML mapping is no front matter.
    pub fn split(text: &str) -> Option<(Self, &str)> {
        let rest = text.strip_prefix("---\n")?;
        let (yaml, body) =
            rest.split_once("\n---\n").or_else(|| Some((rest.strip_suffix("\n---")?, "")))?;
        let unused = YamlLoader::load_from_str(yaml).ok()?.pop()?.into_hash()?;
        Some((Self { written: format!("---\n{yaml}\n---\n"), unused }, body))
    }

    pub fn has(&self, key: &str) -> bool {
        self.unused.contains_key(&Yaml::String(key.to_owned()))
    }

    /// The value counts as used if `read` makes something of it. A list is given a line for each entry.
    pub fn take<T>(&mut self, key: &str, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let key = Yaml::String(key.to_owned());
        let text = match self.unused.get(&key)? {
            Yaml::String(text) | Yaml::Real(text) => text.clone(),
            Yaml::Integer(number) => number.to_string(),
            Yaml::Boolean(flag) => flag.to_string(),
            Yaml::Array(entries) => {
                entries.iter().map(Yaml::as_str).collect::<Option<Vec<_>>>()?.join("\n")
            }
            _ => return None,
        };
        read(&text).inspect(|_| drop(self.unused.remove(&key)))
    }

    /// All of it as it was written, or nothing if it has all been used.
    pub fn left_over(self) -> String {
        if self.unused.values().all(Yaml::is_null) { String::new() } else { self.written }
    }
}
