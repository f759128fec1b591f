//! The encoders that can be chosen. Both are twelve-layer BERTs of one width.

use crate::{
    classify::embedded::{EncoderChoice, likeness::Reach},
    inbox::Scale,
    neural::{Pinned, Repository},
};

pub struct Model {
    pub repository: Repository,
    /// What it was trained to find before each text.
    pub prefix: &'static str,
    /// The embeddings of the built-in examples.
    pub shipped: &'static [u8],
    pub reach: Reach,
    pub scale: Scale,
}

static ENGLISH: Model = Model {
    repository: Repository {
        name: "e5-small-v2",
        publisher: "intfloat",
        revision: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
        tokenizer: Pinned {
            name: "tokenizer.json",
            bytes: 711_396,
            sha256: "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
        },
        weights: Pinned {
            name: "model.safetensors",
            bytes: 133_466_304,
            sha256: "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
        },
    },
    prefix: "query: ",
    shipped: include_bytes!("../examples/english.bin"),
    reach: Reach { same: 0.55, kind: 0.15, terse: 0.08, fit: Some(0.107) },
    scale: Scale { unrelated: 0.795, same: 0.92 },
};

static MULTILINGUAL: Model = Model {
    repository: Repository {
        name: "paraphrase-multilingual-MiniLM-L12-v2",
        publisher: "sentence-transformers",
        revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        tokenizer: Pinned {
            name: "tokenizer.json",
            bytes: 9_081_518,
            sha256: "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        },
        weights: Pinned {
            name: "model.safetensors",
            bytes: 470_641_600,
            sha256: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        },
    },
    prefix: "",
    shipped: include_bytes!("../examples/multilingual.bin"),
    reach: Reach { same: 0.6, kind: 0.22, terse: 0.03, fit: Some(0.15) },
    scale: Scale { unrelated: 0.28, same: 0.8 },
};

impl EncoderChoice {
    pub fn model(self) -> &'static Model {
        match self {
            Self::English => &ENGLISH,
            Self::Multilingual => &MULTILINGUAL,
        }
    }
}
