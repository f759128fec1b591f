//! The Whispers that can be chosen. They differ only in width and depth.

use crate::{
    neural::{Pinned, Repository},
    speech::Size,
};

const fn whisper(
    name: &'static str,
    revision: &'static str,
    bytes: u64,
    sha256: &'static str,
) -> Repository {
    let tokenizer = Pinned {
        name: "tokenizer.json",
        bytes: 2_480_466,
        sha256: "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566",
    };
    let weights = Pinned { name: "model.safetensors", bytes, sha256 };
    Repository { publisher: "openai", name, revision, tokenizer, weights }
}

static TINY: Repository = whisper(
    "whisper-tiny",
    "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    151_061_672,
    "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
);
static BASE: Repository = whisper(
    "whisper-base",
    "e37978b90ca9030d5170a5c07aadb050351a65bb",
    290_403_936,
    "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
);
static SMALL: Repository = whisper(
    "whisper-small",
    "973afd24965f72e36ca33b3055d56a652f456b4d",
    966_995_080,
    "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
);

impl Size {
    pub(super) fn repository(self) -> &'static Repository {
        match self {
            Self::Tiny => &TINY,
            Self::Base => &BASE,
            Self::Small => &SMALL,
        }
    }
}
