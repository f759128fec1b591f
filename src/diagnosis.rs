//! What `agui-gateway doctor` finds of one part.

use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Health {
    #[strum(to_string = "ok")]
    Sound,
    /// It works, or may, but something should be looked at.
    #[strum(to_string = "warning")]
    Doubtful,
    #[strum(to_string = "FAILED")]
    Broken,
}

/// It holds no secret.
pub struct Diagnosis {
    pub health: Health,
    pub finding: String,
    /// What to change.
    pub advice: Option<String>,
}

impl Diagnosis {
    pub fn sound(finding: impl Display) -> Self {
        Self { health: Health::Sound, finding: finding.to_string(), advice: None }
    }

    pub fn doubtful(finding: impl Display, advice: impl Display) -> Self {
        Self { health: Health::Doubtful, ..Self::broken(finding, advice) }
    }

    pub fn broken(finding: impl Display, advice: impl Display) -> Self {
        let (finding, advice) = (finding.to_string(), Some(advice.to_string()));
        Self { health: Health::Broken, finding, advice }
    }

    /// Adds a server's own account of it.
    pub fn because(mut self, reason: Option<&str>) -> Self {
        self.finding
            .extend(reason.filter(|reason| !reason.is_empty()).map(|reason| format!(": {reason}")));
        self
    }
}
