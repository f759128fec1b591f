//! One user's items, as an inverted index of their words and as vectors.

use std::collections::HashMap;

use super::{
    ItemVector,
    terms::{self, Term},
};
use crate::{inbox::Item, store::digest};

/// As much as the stores' own search reads of an item.
const MOST_TEXT_BYTES: usize = 128 * 1024;
/// Estimates of each structure's memory apart from its text, allowing for half-empty collections.
const INDEX_BYTES: usize = 1024;
const ENTRY_BYTES: usize = 260;
const TERM_BYTES: usize = 200;
const HOLDER_BYTES: usize = 6;
const VECTOR_BYTES: usize = 400;

pub struct Index {
    /// The encoder that made its vectors.
    pub encoder: Option<&'static str>,
    /// An item that goes, or whose text changes, leaves a gap, so that no list need be searched.
    pub entries: Vec<Option<Entry>>,
    places: HashMap<Box<str>, u32>,
    /// Each term, with the places in `entries` of the items that hold it.
    pub terms: Vec<(Term, Vec<u32>)>,
    term_places: HashMap<Box<str>, u32>,
    bytes: usize,
}

pub struct Entry {
    pub id: Box<str>,
    pub bucket: Option<Box<str>>,
    pub is_done: bool,
    pub created_at: i64,
    pub words: u32,
    pub point: Option<Point>,
    text_digest: Box<str>,
}

/// A vector, ready to be compared.
pub struct Point {
    values: Box<[u8]>,
    length: f32,
}

impl Point {
    pub fn new(values: Vec<u8>) -> Self {
        Self { length: (dot(&values, &values) as f32).sqrt().max(1.0), values: values.into() }
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        dot(&self.values, &other.values) as f32 / (self.length * other.length)
    }
}

fn dot(one: &[u8], other: &[u8]) -> i32 {
    let product =
        |(one, other): (&u8, &u8)| i32::from(one.cast_signed()) * i32::from(other.cast_signed());
    one.iter().zip(other).map(product).fold(0, i32::wrapping_add)
}

impl Index {
    pub fn by(encoder: Option<&'static str>) -> Self {
        Self {
            encoder,
            entries: Vec::new(),
            places: HashMap::new(),
            terms: Vec::new(),
            term_places: HashMap::new(),
            bytes: INDEX_BYTES,
        }
    }

    /// An estimate, which counts a vector for every item before it has come.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// A pass over it takes about as long as parsing this many bytes.
    pub fn weight(&self) -> usize {
        self.bytes / 16
    }

    /// What `item` could add, if each of its words were short and new.
    pub fn most_bytes_for(item: &Item) -> usize {
        let text = item.raw_text.len()
            + item.title.iter().map(String::len).chain(item.answers().map(str::len)).sum::<usize>();
        ENTRY_BYTES + VECTOR_BYTES + text.min(MOST_TEXT_BYTES) * TERM_BYTES / 2
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn is_mostly_gaps(&self) -> bool {
        self.entries.len() > 2 * self.len() + 1000
    }

    pub fn holders(&self, word: &str) -> &[u32] {
        self.term_places.get(word).map_or(&[], |place| &self.terms[*place as usize].1)
    }

    pub fn put(&mut self, item: &Item) {
        let text = item.searched_text();
        let (text_digest, bucket) = (digest(&[&text]).into(), item.bucket_key().map(Into::into));
        if let Some(entry) = self.entry(&item.id).filter(|entry| entry.text_digest == text_digest) {
            (entry.bucket, entry.is_done) = (bucket, item.is_done());
            return;
        }
        self.remove(&item.id);
        let (place, words) = (
            self.entries.len() as u32,
            terms::words(&text[..text.floor_char_boundary(MOST_TEXT_BYTES)]),
        );
        words.iter().for_each(|word| self.add_holder(word, place));
        self.places.insert(item.id.as_str().into(), place);
        self.entries.push(Some(Entry {
            id: item.id.as_str().into(),
            bucket,
            is_done: item.is_done(),
            created_at: item.created_at.as_microsecond(),
            words: words.len() as u32,
            point: None,
            text_digest,
        }));
        self.bytes += ENTRY_BYTES + 2 * item.id.len() + self.encoder.map_or(0, |_| VECTOR_BYTES);
    }

    /// Ignores a vector that was made from an earlier text, or by another encoder.
    pub fn put_vector(&mut self, vector: &ItemVector) {
        let values = self.encoder.and_then(|encoder| vector.vector.bytes_by(encoder));
        if let Some(entry) =
            self.entry(&vector.item_id).filter(|entry| *entry.text_digest == vector.text_digest)
            && let Some(values) = values.filter(|values| values.len() <= VECTOR_BYTES)
        {
            entry.point = Some(Point::new(values));
        }
    }

    pub fn remove(&mut self, id: &str) {
        if let Some(place) = self.places.remove(id) {
            self.entries[place as usize] = None;
        }
    }

    pub fn lacking_vectors(&self) -> impl Iterator<Item = String> {
        self.entries
            .iter()
            .flatten()
            .filter(|entry| entry.point.is_none())
            .map(|entry| entry.id.to_string())
    }

    fn entry(&mut self, id: &str) -> Option<&mut Entry> {
        self.entries[*self.places.get(id)? as usize].as_mut()
    }

    fn add_holder(&mut self, word: &str, place: u32) {
        let term = self.term_places.get(word).copied().unwrap_or_else(|| {
            self.term_places.insert(word.into(), self.terms.len() as u32);
            self.terms.push((Term::new(word), Vec::new()));
            self.bytes += TERM_BYTES + 3 * word.len();
            self.terms.len() as u32 - 1
        });
        let holders = &mut self.terms[term as usize].1;
        if holders.last() != Some(&place) {
            holders.push(place);
            self.bytes += HOLDER_BYTES;
        }
    }
}

#[cfg(test)]
pub mod tests {
    use crate::{ids::RunId, inbox::Item};

    pub fn item(text: &str) -> Item {
        Item::captured(text, &"thread".into(), "message", &RunId::fresh())
    }
}
