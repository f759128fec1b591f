//! The embeddings of the built-in examples, made ahead of time because they take over a minute.
//!
//! An entry is the hash of its text, and then one signed byte for each dimension. An example with
//! no entry is encoded at start-up, so a stale file costs time and nothing else.

use std::collections::HashMap;

use super::{models::Model, network::WIDTH};

const KEY_BYTES: usize = 24;

pub fn index(model: &Model) -> HashMap<&'static [u8], &'static [u8]> {
    model.shipped.chunks_exact(KEY_BYTES + WIDTH).map(|entry| entry.split_at(KEY_BYTES)).collect()
}

#[cfg(test)]
mod tests {
    use super::{super::bert::Bert, *};
    use crate::{
        classify::{
            HUB,
            embedded::{EncoderChoice, embedding::Embedding, examples},
        },
        store::digest,
    };

    const REFRESH: &str = "run UPDATE_EMBEDDINGS=1 cargo test --lib shipped -- --ignored";
    const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/classify/embedded/examples");
    const FILES: [(EncoderChoice, &str); 2] = [
        (EncoderChoice::English, "english.bin"),
        (EncoderChoice::Multilingual, "multilingual.bin"),
    ];

    #[test]
    fn every_example_has_an_embedding() {
        for (choice, _) in FILES {
            let shipped = index(choice.model());
            let has_one = |(text, _)| shipped.contains_key(digest(&[text]).as_bytes());
            assert!(examples::built_in().all(has_one), "{REFRESH}");
        }
    }

    #[tokio::test]
    #[ignore = "needs the encoders, which it downloads"]
    async fn they_are_what_the_encoders_give_alone_or_in_a_batch() {
        let texts: Vec<String> = examples::built_in().map(|(text, _)| text.into()).collect();
        for (choice, name) in FILES {
            let model = choice.model();
            let folder = model.repository.cache_folder().unwrap();
            model.repository.download(HUB, &folder).await.unwrap();
            let (bert, shipped) = (Bert::load(model, &folder).unwrap(), index(model));

            if std::env::var_os("UPDATE_EMBEDDINGS").is_some() {
                let mut file = Vec::new();
                for text in &texts {
                    let key = digest(&[text]);
                    let fresh = || bert.encode(std::slice::from_ref(text)).unwrap()[0].to_bytes();
                    let bytes = shipped.get(key.as_bytes()).map_or_else(fresh, |old| old.to_vec());
                    file.extend(key.bytes().chain(bytes));
                }
                std::fs::write(format!("{FOLDER}/{name}"), file).unwrap();
                continue;
            }
            let sample: Vec<_> = texts.iter().step_by(200).cloned().collect();
            for (text, fresh) in sample.iter().zip(bert.encode(&sample).unwrap()) {
                let old = Embedding::from_bytes(shipped[digest(&[text]).as_bytes()]);
                let cosine: f32 = fresh.iter().zip(&*old).map(|(a, b)| a * b).sum();
                // Weights of seven bits, on a processor without VNNI, account for the slack.
                assert!(cosine > 0.995, "{text}: {cosine}; empty {name} and {REFRESH}");
            }
        }
    }
}
