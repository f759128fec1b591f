//! Reading one table of the configuration, noting every mistake on the way.
//!
//! A mistake names its key and never quotes the value, which could be a secret.

use std::{cell::RefCell, fmt::Display, ops::RangeInclusive, str::FromStr, time::Duration};

use toml::{Table, Value};

pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Context<'a> {
    pub environment: Environment<'a>,
    pub mistakes: RefCell<Vec<String>>,
    /// The token cache that every identity in the configuration shares.
    #[cfg(feature = "entra")]
    pub tokens: crate::entra::TokenCache,
}

impl<'a> Context<'a> {
    pub fn new(environment: Environment<'a>) -> Self {
        Self {
            environment,
            mistakes: RefCell::default(),
            #[cfg(feature = "entra")]
            tokens: Default::default(),
        }
    }
}

/// Keys are removed as they are read. Any that are left when it is dropped are unknown.
pub struct Section<'a> {
    pub context: &'a Context<'a>,
    path: String,
    table: Table,
    known: Vec<&'static str>,
}

impl<'a> Section<'a> {
    pub fn root(context: &'a Context<'a>, table: Table) -> Self {
        Self { context, path: String::new(), table, known: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// Whether the key is there with something in it, sound or not.
    pub fn has(&self, key: &str) -> bool {
        self.table
            .get(key)
            .is_some_and(|value| value.as_array().is_none_or(|values| !values.is_empty()))
    }

    pub fn complain(&self, key: &str, problem: impl Display) {
        self.context.mistakes.borrow_mut().push(format!(
            "{}{} {problem}",
            self.path,
            key.escape_debug()
        ));
    }

    /// Lets a flag or a variable stand in for a key. Its value is taken as it is.
    pub fn replace(&mut self, key: &str, value: Option<String>) {
        if let Some(value) = value {
            self.table.insert(key.to_owned(), value.replace("${", "$${").into());
        }
    }

    pub fn section(&mut self, key: &'static str) -> Self {
        let value = self.take(key).unwrap_or_else(|| Table::new().into());
        self.child(key, value)
    }

    /// An array of tables, such as `[[keys]]`.
    pub fn sections(&mut self, key: &'static str) -> Vec<Self> {
        let values = self.array(key, "must be a list of tables, each headed by double brackets");
        values
            .into_iter()
            .enumerate()
            .map(|(index, value)| self.child(&format!("{key}[{index}]"), value))
            .collect()
    }

    /// Every entry of a table of tables, such as `[agents.NAME]`.
    pub fn named_sections(&mut self) -> Vec<(String, Self)> {
        let table = std::mem::take(&mut self.table);
        table.into_iter().map(|(name, value)| (name.clone(), self.child(&name, value))).collect()
    }

    /// A table of anything, as JSON.
    pub fn free_table(&mut self, key: &'static str) -> serde_json::Map<String, serde_json::Value> {
        let mut section = self.section(key);
        let table = std::mem::take(&mut section.table);
        table
            .into_iter()
            .filter_map(|(name, value)| Some((name.clone(), section.to_json(&name, value)?)))
            .collect()
    }

    /// A value of any type, as JSON.
    pub fn anything(&mut self, key: &'static str) -> Option<serde_json::Value> {
        let value = self.take(key)?;
        self.to_json(key, value)
    }

    pub fn text(&mut self, key: &'static str) -> Option<String> {
        let value = self.take(key)?;
        self.to_text(key, value)
    }

    pub fn texts(&mut self, key: &'static str) -> Vec<String> {
        let values = self.array(key, "must be a list of strings");
        values.into_iter().filter_map(|value| self.to_text(key, value)).collect()
    }

    /// A string, or a list of them.
    pub fn one_or_more(&mut self, key: &'static str) -> Vec<String> {
        match self.table.get(key) {
            Some(Value::Array(_)) => self.texts(key),
            _ => self.text(key).into_iter().collect(),
        }
    }

    pub fn each_parsed<T, E: Display>(
        &mut self,
        key: &'static str,
        read: impl Fn(&str) -> Result<T, E>,
    ) -> Vec<T> {
        let texts = self.texts(key);
        texts
            .iter()
            .filter_map(|text| read(text).map_err(|problem| self.complain(key, problem)).ok())
            .collect()
    }

    /// Gives `None` if the key is absent, which is not the same as an empty list.
    pub fn optional_texts(&mut self, key: &'static str) -> Option<Vec<String>> {
        let is_given = self.table.contains_key(key);
        Some(self.texts(key)).filter(|_| is_given)
    }

    pub fn require(&self, keys: &[&str]) {
        keys.iter().filter(|key| !self.has(key)).for_each(|key| self.complain(key, "is missing"));
    }

    /// A string that `read` turns into a value, or into what is wrong with it.
    pub fn parsed<T, E: Display>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        let text = self.text(key)?;
        read(&text).map_err(|problem| self.complain(key, problem)).ok()
    }

    pub fn number<T: FromStr + PartialOrd + Display>(
        &mut self,
        key: &'static str,
        default: T,
        range: RangeInclusive<T>,
    ) -> T {
        let wanted = format!("must be a number from {} to {}", range.start(), range.end());
        self.scalar(key, &wanted, |number| range.contains(number)).unwrap_or(default)
    }

    pub fn seconds(
        &mut self,
        key: &'static str,
        default: f64,
        range: RangeInclusive<f64>,
    ) -> Duration {
        Duration::from_secs_f64(self.number(key, default, range))
    }

    pub fn flag(&mut self, key: &'static str, default: bool) -> bool {
        self.scalar(key, "must be true or false", |_| true).unwrap_or(default)
    }

    /// Reads a number or a flag. It may be quoted, so that it can come from the environment.
    fn scalar<T: FromStr>(
        &mut self,
        key: &'static str,
        wanted: &str,
        is_valid: impl FnOnce(&T) -> bool,
    ) -> Option<T> {
        let text = match self.take(key)? {
            Value::Integer(number) => number.to_string(),
            Value::Float(number) => number.to_string(),
            Value::Boolean(flag) => flag.to_string(),
            text @ Value::String(_) => self.to_text(key, text)?,
            _ => String::new(),
        };
        let value = text.parse().ok().filter(is_valid);
        if value.is_none() {
            self.complain(key, wanted);
        }
        value
    }

    fn take(&mut self, key: &'static str) -> Option<Value> {
        self.known.push(key);
        self.table.remove(key)
    }

    fn array(&mut self, key: &'static str, wanted: &str) -> Vec<Value> {
        match self.take(key) {
            Some(Value::Array(values)) => return values,
            Some(_) => self.complain(key, wanted),
            None => {}
        }
        Vec::new()
    }

    fn child(&self, key: &str, value: Value) -> Self {
        let table = if let Value::Table(table) = value {
            table
        } else {
            self.complain(key, "must be a table");
            Table::new()
        };
        Self {
            context: self.context,
            path: format!("{}{key}.", self.path),
            table,
            known: Vec::new(),
        }
    }

    /// Trimmed, since a value from a file or a secret store often ends in a line break.
    fn to_text(&self, key: &str, value: Value) -> Option<String> {
        let text = match value {
            // Taken as it is, `$KEY` would be a key that anybody could guess.
            Value::String(text)
                if text
                    .strip_prefix('$')
                    .filter(|name| is_name(name))
                    .and_then(self.context.environment)
                    .is_some() =>
            {
                Err(format!("needs braces to name an environment variable: ${{{}}}", &text[1..]))
            }
            Value::String(text) => {
                expand(&text, self.context.environment).map(|text| text.trim().to_owned())
            }
            _ => Err("must be a string, in quotes".to_owned()),
        };
        let text = text
            .and_then(|text| if text.is_empty() { Err("is empty".to_owned()) } else { Ok(text) });
        text.map_err(|problem| self.complain(key, problem)).ok()
    }

    /// A string is kept as it is written, since in one such as a stop sequence a line break counts.
    fn to_json(&self, key: &str, value: Value) -> Option<serde_json::Value> {
        match value {
            Value::String(text) if !text.contains("${") => Some(text.into()),
            Value::String(_) => self.to_text(key, value).map(Into::into),
            other => serde_json::to_value(other).ok(),
        }
    }
}

impl Drop for Section<'_> {
    fn drop(&mut self) {
        for key in self.table.keys() {
            self.complain(
                key,
                format!("is not a known key; here the keys are {}", self.known.join(", ")),
            );
        }
    }
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// Replaces each `${NAME}` with that environment variable. `$${` stands for `${` itself.
fn expand(mut text: &str, environment: Environment) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, after)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded.extend([before, "${"]);
            text = after;
            continue;
        }
        let (name, after) = after
            .split_once('}')
            .filter(|(name, _)| is_name(name))
            .ok_or("has a ${ that is not of the form ${NAME}")?;
        let value = environment(name)
            .ok_or_else(|| format!("names the environment variable {name}, which is not set"))?;
        expanded.extend([before, &value]);
        text = after;
    }
    Ok(expanded + text)
}
