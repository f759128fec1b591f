//! The embeddings of the built-in examples, made ahead of time because they take half a minute.
//!
//! An entry is the hash of its text, and then one signed byte for each dimension. An example with
//! no entry is encoded at start-up, so a stale file costs time and nothing else.

use std::collections::HashMap;

use super::{Embedding, bert::unit_length, network::WIDTH};

const FILE: &[u8] = include_bytes!("../examples/embeddings.bin");
const KEY_BYTES: usize = 24;

pub fn load() -> HashMap<String, Embedding> {
    let entry = |entry: &[u8]| {
        let (key, values) = entry.split_at(KEY_BYTES);
        (
            String::from_utf8_lossy(key).into_owned(),
            unit_length(values.iter().map(|byte| byte.cast_signed().into()).collect()),
        )
    };
    FILE.chunks_exact(KEY_BYTES + WIDTH).map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::{
        super::{bert::Bert, files},
        *,
    };
    use crate::{
        classify::{HUB, embedded::examples},
        store::digest,
    };

    const REFRESH: &str = "run UPDATE_EMBEDDINGS=1 cargo test --lib shipped -- --ignored";

    #[test]
    fn every_example_has_an_embedding() {
        let shipped = load();
        assert!(
            examples::built_in().all(|(text, _)| shipped.contains_key(&digest(&[text]))),
            "{REFRESH}"
        );
    }

    #[tokio::test]
    #[ignore = "needs the encoder, which it downloads"]
    async fn they_are_what_the_encoder_gives_alone_or_in_a_batch() {
        let folder = files::cache_folder().unwrap();
        files::download(HUB, &folder).await.unwrap();
        let bert = Bert::load(&folder).unwrap();
        let texts: Vec<String> = examples::built_in().map(|(text, _)| text.into()).collect();
        let shipped = load();

        if std::env::var_os("UPDATE_EMBEDDINGS").is_some() {
            let mut file = Vec::new();
            for text in &texts {
                let key = digest(&[text]);
                let embedding = shipped
                    .get(&key)
                    .cloned()
                    .unwrap_or_else(|| bert.encode(std::slice::from_ref(text)).unwrap().remove(0));
                let scale =
                    127.0 / embedding.iter().fold(0.0, |largest, value| value.abs().max(largest));
                file.extend(key.bytes().chain(
                    embedding.iter().map(|value| ((value * scale).round() as i8).cast_unsigned()),
                ));
            }
            return std::fs::write(
                concat!(
                    env!("CARGO_MANIFEST_DIR"),
                    "/src/classify/embedded/examples/embeddings.bin"
                ),
                file,
            )
            .unwrap();
        }
        let sample: Vec<_> = texts.into_iter().step_by(100).collect();
        for (text, fresh) in sample.iter().zip(bert.encode(&sample).unwrap()) {
            let cosine: f32 =
                fresh.iter().zip(&*shipped[&digest(&[text])]).map(|(a, b)| a * b).sum();
            assert!(cosine > 0.999, "{text}: {cosine}; empty embeddings.bin and {REFRESH}");
        }
    }
}
